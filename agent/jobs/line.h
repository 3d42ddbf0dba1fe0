// Of the jobs that may wait, those that have yet to begin: whose turn it is, and whose lifetime is
// over. Each group of masters has an order of its own. Pure; a part of the Lifecycle.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "agent/jobs/job.h"

namespace holdfast::jobs {

class Line {
 public:
  // Deferred jobs whose place is kept.
  static constexpr size_t kMostDeferred = 10'000;

  // These two ignore a job without terms. `arrival` orders jobs that were published at one time.
  void add(const Job& job, uint64_t arrival);
  void remove(const Job& job, uint64_t arrival);

  [[nodiscard]] bool is_behind(const Job& job) const;
  [[nodiscard]] std::vector<Key> firsts() const;
  // The lifetime that ends first, as an uptime.
  [[nodiscard]] std::optional<std::pair<Duration, Key>> next_end() const;

  // A master learns of a deferral only after a while, and may send later jobs meanwhile. Each of
  // those is deferred too, once: if it comes again, the master has put it in its place.
  void note_deferred(const Job& job);
  // For each job that arrives. Whether it must be deferred for that reason.
  [[nodiscard]] bool overtakes_deferred(const Job& job);

 private:
  struct Deferred {
    std::string group;
    Duration published{};
    Duration deadline{};
  };

  std::map<std::string, std::map<std::pair<Duration, uint64_t>, Key>> groups_;
  std::set<std::pair<Duration, Key>> ends_;
  std::map<Key, Deferred> deferred_;
};

}  // namespace holdfast::jobs
