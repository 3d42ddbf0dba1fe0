// One process of Salt's Python in one of the worker's roles, and the messages to and from it.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "agent/python/codec.h"
#include "agent/python/frames.h"
#include "agent/python/installation.h"
#include "agent/python/watchdog.h"
#include "base/io/process.h"
#include "base/io/stream.h"

namespace holdfast::python {

// Destroying it closes its socket, on which the process is expected to leave. That may be done
// from inside either callback.
class PythonProcess {
 public:
  struct Callbacks {
    // An error has the process killed. See reading().
    std::function<Result<>(Value message)> on_message;
    // Comes last, after every message: "was killed by signal 9", or "failed: " and its own words.
    std::function<void(const std::string& how)> on_exit;
  };

  [[nodiscard]] static Result<std::unique_ptr<PythonProcess>> start(
      io::Loop& loop, const Installation& installation, const std::string& role,
      protocol::Start first_message, Watchdog::Limits limits, Callbacks callbacks);

  // For start().
  PythonProcess(io::Loop& loop, UniqueFd socket, Watchdog::Limits limits, Callbacks callbacks);
  PythonProcess(const PythonProcess&) = delete;
  PythonProcess& operator=(const PythonProcess&) = delete;

  template <typename Message, typename Handler>
  [[nodiscard]] static std::function<Result<>(Value)> reading(Handler handler) {
    return [handler](Value value) { return decode<Message>(std::move(value)).map(handler); };
  }

  template <HasFields Message>
  void send(Message message) {
    send_encoded(encode(std::move(message)));
  }
  [[nodiscard]] pid_t pid() const { return process_ ? process_->pid() : 0; }
  // By a signal from elsewhere, with no word of its own.
  [[nodiscard]] bool was_killed() const { return was_killed_; }
  void signal(int number) const;

  // While it is watched, one that is silent or stuck is killed. `grace` is added to both limits.
  void watch(Duration grace = {});
  void unwatch() { check_timer_.stop(); }
  [[nodiscard]] Watchdog::Verdict verdict() const { return verdict_; }
  [[nodiscard]] const std::optional<Wait>& wait() const { return wait_; }
  // "; it was waiting for the grain disks.disks", or nothing.
  [[nodiscard]] std::string last_wait() const;

 private:
  void take(const protocol::Busy& busy);
  void check();
  void send_encoded(const Value& message);
  void read(std::string_view bytes);
  void break_off(const Error& error);
  void exited(io::ExitStatus status);
  void report_exit();

  Callbacks callbacks_;
  std::optional<io::Process> process_;
  io::Stream stream_;
  FrameSplitter frames_;
  io::Timer exit_report_;
  Watchdog::Limits limits_;
  Watchdog watchdog_;
  io::Timer check_timer_;
  Watchdog::Verdict verdict_ = Watchdog::Verdict::kWell;
  std::optional<Wait> wait_;
  bool wait_is_logged_ = false;
  bool has_spoken_ = false;
  std::string how_;
  bool exited_ = false;
  bool was_killed_ = false;
  bool hung_up_ = false;
  bool silenced_ = false;
  std::shared_ptr<bool> alive_ = std::make_shared<bool>();
};

// The first message to any role, as far as it does not depend on a group.
[[nodiscard]] protocol::Start start_message(const Options& options);

}  // namespace holdfast::python
