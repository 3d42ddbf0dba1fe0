// One minion to an identity. Two would each run every job.
#pragma once

#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "agent/config/config.h"
#include "base/file.h"

namespace holdfast {

// A small file that speaks of this process. It is kept open, since the daemon may become a user who
// cannot open it.
class Announcement {
 public:
  Announcement() = default;
  explicit Announcement(std::string path) : path_(std::move(path)) {}

  // Empty if it is no plain file.
  [[nodiscard]] std::string read() const;
  [[nodiscard]] Result<> write(std::string content);
  void remove() const;
  [[nodiscard]] int descriptor() const { return file_.get(); }

 private:
  std::string path_;
  std::string content_;
  UniqueFd file_;
};

class IdentityClaim {
 public:
  // Fails if another holdfast has these keys or this state, or a salt-minion runs on this config
  // or with this key.
  [[nodiscard]] static Result<IdentityClaim> take(const config::Paths& paths);

  // Whether the last to announce itself, since the machine started, was a salt-minion.
  [[nodiscard]] bool follows_salt_minion() const { return follows_salt_minion_; }

  // Writes the files by which salt-minion knows that it must not start. They hold a time of day,
  // so call it again after the clock has been stepped. This and the next suit any thread.
  void announce();
  // Its descriptor once it is written, and else -1.
  [[nodiscard]] int pid_file() const { return pid_file_.descriptor(); }
  // Removes them, unless another process has written them since.
  void withdraw();

 private:
  IdentityClaim() = default;

  std::vector<UniqueFd> locks_;
  std::unique_ptr<std::mutex> writing_ = std::make_unique<std::mutex>();
  Announcement pid_file_;
  Announcement claim_file_;
  bool follows_salt_minion_ = false;
};

}  // namespace holdfast
