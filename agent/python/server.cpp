#include "agent/python/server.h"

#include <algorithm>

#include "base/clock.h"
#include "base/log.h"

namespace holdfast::python {
namespace {

constexpr int kMaxStepFactor = 16;
// A failure after this long is not part of a crash loop.
constexpr Duration kHealthyRun = 10min;
constexpr BackoffOptions kRestartBackoff{.first = 2s, .cap = 10min, .jitter = 0.5};

}  // namespace

Server::Server(io::Loop& loop, const Options& options, Callbacks callbacks)
    : loop_(loop),
      options_(options),
      callbacks_(std::move(callbacks)),
      backoff_(kRestartBackoff),
      random_(static_cast<uint64_t>(wall_now().time_since_epoch().count())),
      mailbox_(loop),
      start_timer_(loop, [this] { start(); }),
      alarm_(loop, [this] { wake(); }),
      refusal_timer_(loop, [this] {
        for (const OnDone& on_done : std::exchange(refused_, {})) {
          on_done(fail(kMaxOpenRequests, " requests already wait for the Python worker"));
        }
      }) {}

void Server::request(protocol::Request request, OnDone on_done, bool connected) {
  if (requests_.size() >= kMaxOpenRequests) {
    refused_.push_back(std::move(on_done));
    return refusal_timer_.start(0s);
  }
  protocol::Numbered message{++last_id_, connected, std::move(request)};
  if (is_ready()) process_->send(message);
  requests_.emplace(last_id_, Request{std::move(message), std::move(on_done)});
  wake();
}

bool Server::is_ready() const { return process_ && status_.state == WorkerState::kRunning; }

void Server::wake() {
  if (!process_) start_timer_.start(0s);
}

void Server::reload() {
  ++reloads_;
  backoff_.reset();
  step_factor_ = 1;
  if (process_) process_->send(protocol::Numbered{.request = protocol::Retire()});
}

Result<std::unique_ptr<PythonProcess>> Server::start_python(const std::string& role,
                                                            PythonProcess::Callbacks callbacks) {
  if (!installation_) return pass_on(installation_);
  status_.python = installation_->python;
  Result<protocol::Start> message = first_message();
  if (!message) return pass_on(message);
  return PythonProcess::start(loop_, *installation_, role, std::move(*message),
                              {.silence = options_.hang_timeout, .step = step_limit()},
                              std::move(callbacks));
}

Duration Server::step_limit() const { return options_.start_timeout * step_factor_; }

Result<protocol::Start> Server::first_message() {
  protocol::Start message = start_message(options_);
  message.snapshot = snapshot_;
  message.timetable = timetable_;
  message.reload = reloads_in_snapshot_ != reloads_;
  message.wanted_at = to_seconds(wanted_at_.value_or(time_since_boot()));
  if (const auto prepared = callbacks_.prepare(message); !prepared) return pass_on(prepared);
  return message;
}

void Server::start() {
  alarm_.stop();
  if (process_ || std::exchange(looking_, true)) return;
  if (!wanted_at_) wanted_at_ = time_since_boot();
  const auto found = std::make_shared<Result<Installation>>();
  const auto clock = std::make_shared<ClockSetting>();
  const Options where{
      .enabled = options_.enabled, .python = options_.python, .script = options_.script};
  mailbox_.run_off_loop(
      [found, clock, where] {
        *found = find_installation(where);
        *clock = ClockSetting::read();
      },
      [this, found, clock, reloads = reloads_] {
        looking_ = false;
        clock_at_start_ = *clock;
        installation_ = std::move(*found);
        reloads == reloads_ ? launch() : start();
      });
}

void Server::launch() {
  start_timer_.stop();
  if (!installation_) {
    // Where Salt has never run, only a request looks again. Elsewhere it may be in mid-upgrade.
    if (options_.enabled && !snapshot_.is_nil()) start_timer_.start(backoff_.next(random_));
    const std::string& problem = installation_.error().message;
    if (problem != std::exchange(status_.problem, problem)) {
      log::at(options_.enabled ? log::Level::kWarning : log::Level::kInfo, problem,
              "; only native functions will run");
    }
    status_.state = options_.enabled ? WorkerState::kMissing : WorkerState::kDisabled;
    return abandon({problem});
  }
  ++status_.starts;
  auto process = start_python(
      "server", {.on_message = PythonProcess::reading<protocol::FromServer>(
                     [this](protocol::FromServer message) { receive(std::move(message)); }),
                 .on_exit = [this](const std::string& how) { ended(how); }});
  if (!process) return failed(process.error().message);
  process_ = std::move(*process);
  started_at_ = mono_now();
  reloads_at_start_ = reloads_;
  status_.state = WorkerState::kStarting;
  process_->watch();
}

void Server::receive(protocol::FromServer message) {
  if (!is_ready() && !std::holds_alternative<protocol::Salt>(message)) {
    status_.state = WorkerState::kRunning;
    status_.problem.clear();
    wanted_at_.reset();
    for (const auto& [id, request] : requests_) process_->send(request.message);
    // The worker does not leave before it has heard from us.
    if (requests_.empty()) process_->send(protocol::Numbered{.request = protocol::Wake()});
  }
  std::visit([this](auto& one) { this->take(std::move(one)); }, message);
}

void Server::take(const protocol::Salt& salt) {
  if (salt.version != std::exchange(status_.salt_version, salt.version)) {
    log::info("using Salt ", salt.version, " in ", status_.python);
  }
  if (salt.warning != std::exchange(status_.warning, salt.warning) && !salt.warning.empty()) {
    log::warning(salt.warning);
  }
  callbacks_.on_bus(salt.bus);
}

void Server::take(protocol::Snapshot snapshot) {
  snapshot_ = std::exchange(snapshot.memory, {});
  reloads_in_snapshot_ = reloads_at_start_;
  callbacks_.on_snapshot(std::move(snapshot));
}

void Server::take(protocol::Timetable timetable) {
  timetable_ = std::move(timetable.memory);
  has_scheduled_jobs_ = timetable.has_jobs;
  status_.next_scheduled.reset();
  if (timetable.due) status_.next_scheduled = WallTime(from_seconds(*timetable.due));
}

void Server::take(const protocol::Done& done) {
  const auto request = requests_.extract(done.id);
  if (!request) return;
  request.mapped().on_done(done.error ? Result<protocol::Done>(fail(*done.error)) : done);
}

void Server::take(protocol::Leaving leaving) {
  process_.reset();
  backoff_.reset();
  status_.state = WorkerState::kIdle;
  if (!requests_.empty() || leaving.outdated) return wake();
  if (has_scheduled_jobs_) alarm_.set(status_.next_scheduled, clock_at_start_);
}

void Server::abandon(const Error& error) {
  process_.reset();
  for (const auto& [id, request] : std::exchange(requests_, {})) {
    request.on_done(tl::unexpected(error));
  }
}

void Server::ended(const std::string& how) {
  if (process_->verdict() != Watchdog::Verdict::kStuck) {
    const bool silent = process_->verdict() == Watchdog::Verdict::kSilent;
    return failed("the Python worker " + how, silent || process_->was_killed());
  }
  const std::string unstarted =
      cat("did not start within ", seconds_text(step_limit()), process_->last_wait());
  step_factor_ = std::min(2 * step_factor_, kMaxStepFactor);
  failed("the Python worker " + (is_ready() ? how : unstarted), is_ready());
}

void Server::failed(const std::string& reason, bool may_pass) {
  if (reason != status_.problem) log::error(reason);
  if (is_ready() && mono_now() - started_at_ > kHealthyRun) backoff_.reset();
  status_.state = WorkerState::kFailed;
  status_.problem = status_.last_failure = reason;
  ++status_.failures;
  // The schedule and parked jobs need a server even if no request comes.
  start_timer_.start(backoff_.next(random_));
  abandon({reason, may_pass ? EAGAIN : 0});
}

WorkerStatus Server::status() const {
  WorkerStatus status = status_;
  if (process_) {
    status.pid = process_->pid();
    status.wait = process_->wait();
  }
  return status;
}

}  // namespace holdfast::python
