// The daemon's view of the trial of the last upgrade, which is watched by another program.
#pragma once

#include <optional>
#include <string>

#include "base/io/file_watch.h"
#include "base/io/mailbox.h"
#include "base/value.h"

namespace holdfast::upgrade {

// In the directory of the upgrade's trial. packaging/scripts/ has these names too.
inline constexpr const char* kPendingFile = "/pending";
inline constexpr const char* kBeforeFile = "/before.json";
inline constexpr const char* kTrialFile = "/trial.json";

// Nil unless the file holds a JSON object. It blocks.
[[nodiscard]] Value read_object(const std::string& path);

class LastUpgrade {
 public:
  LastUpgrade(io::Loop& loop, std::string directory);

  // As trial::to_value() gives it. Nil if there is none.
  [[nodiscard]] const Value& trial() const { return trial_; }

 private:
  void read();

  io::Loop& loop_;
  std::string directory_;
  Value trial_;
  uint64_t reads_ = 0;
  std::optional<io::DirectoryWatch> watch_;
  io::Mailbox mailbox_;
};

}  // namespace holdfast::upgrade
