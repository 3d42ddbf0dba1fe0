// One minion to an identity. Two would each run every job.
#pragma once

#include <string>
#include <vector>

#include "agent/config/config.h"
#include "base/file.h"

namespace holdfast {

class IdentityClaim {
 public:
  // Fails if another holdfast has these keys or this state, or a salt-minion runs on this config.
  [[nodiscard]] static Result<IdentityClaim> take(const config::Paths& paths);

  // Whether the last to announce itself, since the machine started, was a salt-minion.
  [[nodiscard]] bool follows_salt_minion() const { return follows_salt_minion_; }

  // Writes the files by which salt-minion knows that it must not start. They hold a time of day,
  // so call it again after the clock has been stepped.
  void announce() const;
  void withdraw() const;

 private:
  IdentityClaim() = default;

  std::vector<UniqueFd> locks_;
  std::string pid_file_;
  std::string claim_file_;
  bool follows_salt_minion_ = false;
};

}  // namespace holdfast
