// One run of one executable hook: its process, its time limit and its output.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "base/io/process.h"
#include "base/io/stream.h"
#include "base/result.h"

namespace holdfast::hooks {

inline constexpr size_t kMaxHookLinesLogged = 100;
inline constexpr size_t kMaxHookLineBytes = 1000;
inline constexpr size_t kMaxHookOutputBytes = size_t{16} << 20U;

class HookRun {
 public:
  // `on_end` comes once, never from inside this call.
  HookRun(io::Loop& loop, std::string path, std::vector<std::string> environment, Duration limit,
          std::function<void(const Result<>&)> on_end, std::vector<std::string> arguments = {});
  HookRun(const HookRun&) = delete;
  HookRun& operator=(const HookRun&) = delete;
  // Kills a hook that is still running.
  ~HookRun();

  // After its end: something that it left in the background can still write to us.
  [[nodiscard]] bool output_open() const { return output_.has_value(); }

 private:
  enum class Phase { kRunning, kTerminated, kKilled, kExited, kEnded };

  Result<> spawn(io::Loop& loop, std::vector<std::string> environment,
                 std::vector<std::string> arguments);
  void read(std::string_view bytes);
  void end_line();
  void close_output();
  void handle_exit(io::ExitStatus status);
  void handle_deadline();
  void terminate(std::string why);

  std::string path_;
  Duration limit_;
  std::function<void(const Result<>&)> on_end_;
  Phase phase_ = Phase::kRunning;
  std::string failure_;
  std::string line_;
  std::string last_line_;
  size_t lines_ = 0;
  size_t bytes_ = 0;
  std::optional<io::Process> process_;
  std::optional<io::Stream> output_;
  io::Timer deadline_;
};

}  // namespace holdfast::hooks
