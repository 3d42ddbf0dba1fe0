// Finds out why the daemon is being stopped, and tells the masters.
#pragma once

#include <filesystem>
#include <functional>
#include <optional>
#include <string_view>

#include "agent/daemon/program_output.h"

namespace holdfast {

class Goodbye {
 public:
  // A stop has 1.7 s in all, and the hooks get one of them.
  static constexpr Duration kLongest = 550ms;
  using Say = std::function<void(std::string_view reason, std::function<void()> confirmed)>;

  // The reason is "upgrade", "reboot", "poweroff" or "shutdown". `done` comes once, by kLongest.
  Goodbye(io::Loop& loop, const std::filesystem::path& run_dir, Say say,
          std::function<void()> done);

 private:
  void tell(std::string_view reason);

  Say say_;
  bool over_ = false;
  io::Timer deadline_;
  std::optional<ProgramOutput> systemd_jobs_;
};

}  // namespace holdfast
