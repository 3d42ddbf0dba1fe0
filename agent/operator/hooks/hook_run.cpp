#include "agent/operator/hooks/hook_run.h"

#include <algorithm>
#include <csignal>
#include <utility>

#include "base/log.h"

namespace holdfast::hooks {
namespace {

constexpr Duration kHookGrace = 2s;
// How long its last lines are awaited, should something that it started hold the pipe open.
constexpr Duration kHookLastWords = 50ms;

}  // namespace

HookRun::HookRun(io::Loop& loop, std::string path, std::vector<std::string> environment,
                 Duration limit, std::function<void(const Result<>&)> on_end,
                 std::vector<std::string> arguments)
    : path_(std::move(path)),
      limit_(limit),
      on_end_(std::move(on_end)),
      deadline_(loop, [this] { handle_deadline(); }) {
  const auto started = spawn(loop, std::move(environment), std::move(arguments));
  if (!started) {
    failure_ = started.error().message;
    phase_ = Phase::kExited;
  }
  deadline_.start(started ? limit : 0s);
}

HookRun::~HookRun() {
  if (process_) process_->signal_group(SIGKILL);
}

Result<> HookRun::spawn(io::Loop& loop, std::vector<std::string> environment,
                        std::vector<std::string> arguments) {
  arguments.insert(arguments.begin(), path_);
  auto pipe = io::make_pipe();
  if (!pipe) return pass_on(pipe);
  auto process = io::Process::spawn(loop,
                                    {.program = path_,
                                     .arguments = std::move(arguments),
                                     .environment = std::move(environment),
                                     .directory = "/",
                                     .descriptors = {-1, pipe->second.get(), pipe->second.get()},
                                     .new_session = true},
                                    [this](io::ExitStatus status) { handle_exit(status); });
  if (!process) return pass_on(process);
  process_ = std::move(*process);
  output_.emplace(
      loop, std::move(pipe->first),
      io::Stream::Callbacks{.on_data = [this](std::string_view bytes) { read(bytes); },
                            .on_end = [this](const std::optional<Error>&) { close_output(); }});
  return {};
}

void HookRun::read(std::string_view bytes) {
  bytes_ += bytes.size();
  if (bytes_ > kMaxHookOutputBytes) {
    if (phase_ == Phase::kRunning)
      terminate(cat("wrote over ", kMaxHookOutputBytes >> 20U, " MiB"));
    return close_output();
  }
  while (lines_ <= kMaxHookLinesLogged && !bytes.empty()) {
    const size_t end = bytes.find('\n');
    line_ += bytes.substr(0, std::min(end, kMaxHookLineBytes - line_.size()));
    if (end == std::string_view::npos) return;
    end_line();
    bytes.remove_prefix(end + 1);
  }
}

void HookRun::end_line() {
  if (line_.empty()) return;
  last_line_ = std::exchange(line_, {});
  if (++lines_ > kMaxHookLinesLogged) {
    last_line_.clear();
    log::info("hook ", path_, ": the rest of its output is not logged");
  } else {
    log::info("hook ", path_, ": ", last_line_);
  }
}

void HookRun::close_output() {
  end_line();
  output_.reset();
  if (phase_ == Phase::kExited) deadline_.start(0s);
}

void HookRun::terminate(std::string why) {
  failure_ = std::move(why);
  phase_ = Phase::kTerminated;
  if (process_) process_->signal_group(SIGTERM);
  deadline_.start(kHookGrace);
}

void HookRun::handle_exit(io::ExitStatus status) {
  if (phase_ == Phase::kEnded) return;
  if (phase_ != Phase::kRunning && process_) {
    // The group keeps its id for as long as it has members, and these ignored SIGTERM.
    kill(-process_->pid(), SIGKILL);
  } else if (status.signal != 0) {
    failure_ = cat("was ended by signal ", status.signal);
  } else if (status.code != 0) {
    failure_ = cat("exited with status ", status.code);
  }
  phase_ = Phase::kExited;
  deadline_.start(output_ ? kHookLastWords : 0s);
}

void HookRun::handle_deadline() {
  if (phase_ == Phase::kRunning) return terminate(cat("ran over ", seconds_text(limit_)));
  if (phase_ == Phase::kTerminated && process_) {
    phase_ = Phase::kKilled;
    process_->signal_group(SIGKILL);
    // One that is stuck in the kernel outlives even that, and is then left behind.
    return deadline_.start(kHookGrace);
  }
  phase_ = Phase::kEnded;
  end_line();
  const auto on_end = std::move(on_end_);
  if (failure_.empty()) return on_end({});
  on_end(fail(failure_, last_line_.empty() ? "" : "; its last line: ", last_line_));
}

}  // namespace holdfast::hooks
