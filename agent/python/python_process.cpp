#include "agent/python/python_process.h"

#include <unistd.h>

#include <csignal>

#include "agent/wire/msgpack.h"
#include "base/clock.h"
#include "base/io/environment.h"
#include "base/log.h"
#include "base/process_stat.h"
#include "base/version.h"

namespace holdfast::python {
namespace {

// How long its last messages are awaited, should something that it started hold the socket open.
constexpr Duration kLastWordsTime = 1s;
constexpr Duration kNotableWait = 30s;

}  // namespace

Result<std::unique_ptr<PythonProcess>> PythonProcess::start(
    io::Loop& loop, const Installation& installation, const std::string& role,
    protocol::Start first_message, Watchdog::Limits limits, Callbacks callbacks) {
  auto sockets = io::make_socket_pair();
  if (!sockets) return pass_on(sockets);
  auto python = std::make_unique<PythonProcess>(loop, std::move(sockets->first), limits,
                                                std::move(callbacks));
  auto process =
      io::Process::spawn(loop,
                         {.program = installation.python,
                          .arguments = {installation.python, installation.script, role},
                          .environment = io::child_environment(),
                          .directory = "/",
                          .descriptors = {-1, STDERR_FILENO, STDERR_FILENO, sockets->second.get()},
                          .expendable = true},
                         [self = python.get()](io::ExitStatus status) { self->exited(status); });
  if (!process) return pass_on(process);
  python->process_ = std::move(*process);
  python->send(std::move(first_message));
  return python;
}

PythonProcess::PythonProcess(io::Loop& loop, UniqueFd socket, Watchdog::Limits limits,
                             Callbacks callbacks)
    : callbacks_(std::move(callbacks)),
      stream_(loop, std::move(socket),
              {.on_data = [this](std::string_view bytes) { read(bytes); },
               .on_end =
                   [this](const auto&) {
                     hung_up_ = true;
                     if (exited_ && !silenced_) exit_report_.start(0s);
                   }}),
      exit_report_(loop, [this] { report_exit(); }),
      limits_(limits),
      watchdog_(limits),
      check_timer_(loop, [this] { check(); }) {}

void PythonProcess::send_encoded(const Value& message) {
  stream_.write(frame_lazily(wire::pack_lazily(message)));
}

void PythonProcess::signal(int number) const {
  if (process_) process_->signal(number);
}

void PythonProcess::read(std::string_view bytes) {
  if (silenced_) return;
  frames_.feed(bytes);
  const std::weak_ptr<bool> alive = alive_;
  const auto on_message = callbacks_.on_message;
  while (!alive.expired()) {
    auto next = frames_.next();
    if (!next) return break_off(next.error());
    std::optional<std::string>& body = *next;
    if (!body) return;
    auto message = wire::unpack_in_place(std::move(*body));
    if (!message) return break_off(message.error());
    if (message->is_string()) {
      how_ = cat("failed: ", printable(message->text(), 1000));
    } else if ((*message)["type"].text() == protocol::Busy::kName) {
      const auto busy = decode<protocol::Busy>(std::move(*message));
      if (!busy) return break_off(busy.error());
      take(*busy);
    } else {
      has_spoken_ = true;
      watchdog_.handle_word(true);
      if ((*message)["type"].text() == protocol::Alive::kName) wait_.reset();
      if (const Result<> taken = on_message(std::move(*message)); !taken) {
        return break_off(taken.error());
      }
    }
  }
}

void PythonProcess::take(const protocol::Busy& busy) {
  has_spoken_ = true;
  watchdog_.handle_word(busy.progress);
  const std::string what = printable(busy.what);
  if (!wait_ || wait_->what != what) {
    wait_ = Wait{what, mono_now()};
    wait_is_logged_ = false;
  } else if (mono_now() - wait_->since >= kNotableWait && !std::exchange(wait_is_logged_, true)) {
    log::warning("Python has waited ", seconds_text(kNotableWait), " for ", what, ", and waits on");
  }
}

void PythonProcess::watch(Duration grace) {
  watchdog_ = Watchdog({limits_.silence + grace, limits_.step + grace});
  if (has_spoken_) watchdog_.handle_word(true);
  check_timer_.start(0s);
}

void PythonProcess::check() {
  if (exited_) return;
  verdict_ = watchdog_.check([this] { return process_stat(pid()).cpu_ticks; });
  if (verdict_ == Watchdog::Verdict::kWell) return check_timer_.start(watchdog_.period());
  const auto [silence, step] = watchdog_.limits();
  how_ = verdict_ == Watchdog::Verdict::kSilent ? cat("hung for ", seconds_text(silence))
                                                : cat("made no progress for ", seconds_text(step));
  how_ += " and was killed" + last_wait();
  signal(SIGKILL);
  // Its end is not awaited: one that waits for a dead disk cannot be killed.
  report_exit();
}

std::string PythonProcess::last_wait() const {
  return wait_ ? "; it was waiting for " + wait_->what : "";
}

void PythonProcess::break_off(const Error& error) {
  how_ = cat("sent something unreadable: ", error.message);
  silenced_ = true;
  signal(SIGKILL);
}

void PythonProcess::exited(io::ExitStatus status) {
  exited_ = true;
  if (how_.empty()) {
    was_killed_ = status.signal != 0;
    how_ = status.signal != 0 ? cat("was killed by signal ", status.signal)
                              : cat("exited with status ", status.code);
  }
  exit_report_.start(hung_up_ ? 0s : kLastWordsTime);
}

void PythonProcess::report_exit() {
  silenced_ = true;
  if (const auto on_exit = std::exchange(callbacks_.on_exit, {})) on_exit(std::string(how_));
}

protocol::Start start_message(const Options& options) {
  return {.daemon_version = std::string(version()),
          .config_dir = options.config_dir,
          .minion_id = options.minion_id,
          .options = options.salt_options,
          .own_grains = options.own_grains,
          .ignore_files = options.ignore_files,
          .log_level = options.log_level,
          .state_dir = options.state_dir,
          .results_dir = options.results_dir,
          .request_socket = options.request_socket,
          .idle_seconds = to_seconds(options.idle_time),
          .native_functions = options.native_functions,
          .timeouts = options.timeouts,
          .outage_seconds = to_seconds(options.outage_wait)};
}

}  // namespace holdfast::python
