// When jobs were at work. Linux does not say who wrote a file, only when, so this is how a
// job's edit is told from a person's. It outlasts a restart, which is often that job's doing.
#pragma once

#include <deque>
#include <optional>
#include <string>
#include <vector>

#include "base/io/background_writer.h"

namespace holdfast::trial {

// When the file, or what it leads to, was last changed or removed. It blocks.
[[nodiscard]] WallTime last_change_of(const std::string& path);

struct JobSpans {
  std::deque<std::pair<WallTime, WallTime>> all;

  // Whether the last change or removal of any of `paths` came while a job was at work. It blocks.
  [[nodiscard]] bool changed_by_a_job(const std::vector<std::string>& paths) const;
};

class JobTimes {
 public:
  static constexpr size_t kRemembered = 1024;
  // A job that outlives the daemon is taken to work on until the next starts, or for this long.
  static constexpr Duration kLongestUnseen = 120s;

  // Reads `file`, which blocks.
  JobTimes(io::Loop& loop, std::string file);

  // For masters' jobs, before the first begins.
  void set_at_work(bool any);
  // For all others. A schedule may run one every few seconds, so a short one costs no write.
  void set_local_work(std::optional<WallTime> since);
  [[nodiscard]] JobSpans spans() const { return {spans_}; }
  // For the end of the daemon. It blocks.
  void flush();

 private:
  void update(WallTime since);
  [[nodiscard]] io::BackgroundWriter::Write next_write();

  std::string file_;
  std::deque<std::pair<WallTime, WallTime>> spans_;
  bool published_ = false;
  bool local_ = false;
  bool at_work_ = false;
  bool unstored_ = false;
  bool stored_as_at_work_ = false;
  io::BackgroundWriter writer_;
  io::Timer timer_;
};

}  // namespace holdfast::trial
