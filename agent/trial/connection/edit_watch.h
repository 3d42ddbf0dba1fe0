// Reads the config and the key files when jobs begin and end, to learn who has changed them. By the
// next reload, someone else may have touched the same file, or the job may be long forgotten.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>

#include "agent/trial/connection/accepted.h"
#include "base/io/mailbox.h"

namespace holdfast::trial {

class EditWatch {
 public:
  struct Question {
    Accepted accepted;
    JobSpans spans;
    Changes known;
  };

  // `config` must outlive this. `tell` is called only if a file has changed, and none is refused.
  EditWatch(io::Loop& loop, const config::Config& config, std::function<Question()> ask,
            std::function<void(Changes)> tell);

  // With `regardless`, `tell` is called even if no file has changed.
  void look(bool regardless = false);
  // The owner has just looked for itself, so a look that is under way is dropped. It blocks.
  void start_over(const Accepted& accepted);

 private:
  using Stamps = std::map<std::string, WallTime>;

  void read();

  const config::Config& config_;
  std::function<Question()> ask_;
  std::function<void(Changes)> tell_;
  Stamps stamps_;
  uint64_t round_ = 0;
  bool wanted_ = false;
  bool regardless_ = false;
  bool reading_ = false;
  io::Timer pause_;
  io::Mailbox mailbox_;
};

}  // namespace holdfast::trial
