// The jobs that were begun while the database took no writes.
//
// They are listed in the file `ledger-missed`, whose space is claimed in advance, so that a full
// disk still takes them. The list is whole or absent: after any failure it is removed.
#pragma once

#include <cstddef>
#include <set>
#include <string>
#include <string_view>

#include "agent/spool/types.h"

namespace holdfast::spool {

class MissedJobs {
 public:
  // Room for some 1,200 jobs.
  static constexpr std::size_t kFileBytes = std::size_t{64} << 10U;

  // Reads the list that an earlier daemon left, if any.
  explicit MissedJobs(const std::string& directory);

  [[nodiscard]] const std::set<JobKey>& keys() const { return keys_; }
  [[nodiscard]] bool is_whole() const { return used_ != 0; }
  // It lacks a job, and could not be removed either.
  [[nodiscard]] bool misleads() const { return misleads_; }

  // For when the database has every job: begins an empty list.
  void clear();
  // Synced. Does nothing without a list.
  void add(const JobKey& key);
  // For when the ledger may lack more than the list has.
  void discard();

 private:
  [[nodiscard]] bool write(std::string_view bytes, std::size_t offset) const;

  std::string path_;
  std::set<JobKey> keys_;
  std::size_t used_ = 0;  // Zero without a list.
  bool misleads_ = false;
};

}  // namespace holdfast::spool
