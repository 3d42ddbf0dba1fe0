#include "agent/supervisor/group_worker.h"

#include "base/clock.h"
#include "base/log.h"

namespace holdfast::supervisor {
namespace {

// Compiling pillar is the dearest thing that a fleet can ask of its master.
constexpr BackoffOptions kPillarBackoff{.first = 5s, .cap = 10min, .jitter = 0.5};

}  // namespace

GroupWorker::GroupWorker(io::Loop& loop, api::Masters& masters, const Options& options,
                         Callbacks callbacks)
    : masters_(masters),
      options_(options),
      callbacks_(std::move(callbacks)),
      backoff_(kPillarBackoff),
      random_(static_cast<uint64_t>(wall_now().time_since_epoch().count())),
      retry_(loop, [this] { refresh_if_owed(); }),
      parked_jobs_(loop,
                   [this] {
                     server_.request(Value::map({{"type", "wake"}}), [](const Result<Value>&) {});
                   }),
      server_(loop, options,
              {.prepare = [this](Value& start) { return prepare(start); },
               .on_bus = callbacks_.on_bus,
               .on_snapshot = [this](Snapshot snapshot) { take_snapshot(std::move(snapshot)); },
               .on_resumed = callbacks_.on_resumed}) {}

void GroupWorker::set_group(api::GroupNames group, bool first) {
  group_ = std::move(group);
  first_ = first;
}

bool GroupWorker::connected(const std::string& master) {
  connected_ = true;
  if (master != std::exchange(master_, master)) {
    refresh();
  } else {
    refresh_if_owed();
  }
  return refreshes_ > 0;
}

void GroupWorker::disconnected(const std::string& master) {
  if (master == master_) connected_ = false;
}

void GroupWorker::refresh_if_owed() {
  if (pillar_owed_ && connected_ && pillar_requests_ == 0) refresh();
}

void GroupWorker::refresh() {
  pillar_owed_ = true;
  ++pillar_requests_;
  begin_refresh(Value::map({{"type", "refresh"}, {"master", describe_master()}}),
                [this](const Result<Value>&) { --pillar_requests_; });
}

void GroupWorker::reload() {
  server_.reload();
  refresh();
}

void GroupWorker::request(Value message, Server::OnDone on_done) {
  // Salt may have been installed or mended since the refresh failed.
  if (!has_pillar_ && find_installation(options_)) refresh_if_owed();
  // A move to another address of the same master fires no hook.
  if (Value master = describe_master(); server_.resident() && master != master_as_told_) {
    master_as_told_ = master;
    server_.request(Value::map({{"type", "address"}, {"master", std::move(master)}}),
                    [](const Result<Value>&) {});
  }
  server_.request(std::move(message), std::move(on_done));
}

void GroupWorker::pass_event(const std::string& tag, const Value& data, bool refreshes,
                             std::function<void()> on_handled) {
  Value message = Value::map({{"type", "event"}, {"tag", tag}, {"data", data}});
  auto on_done = [tag, on_handled = std::move(on_handled)](const Result<Value>& answer) {
    if (!answer) log::warning("cannot act on ", printable(tag), ": ", answer.error().message);
    on_handled();
  };
  if (refreshes) return begin_refresh(std::move(message), std::move(on_done));
  server_.request(std::move(message), std::move(on_done));
}

void GroupWorker::begin_refresh(Value message, Server::OnDone on_done) {
  message.set("connected", connected_);
  if (refreshes_++ == 0) callbacks_.on_refresh_begun();
  server_.request(std::move(message),
                  [this, on_done = std::move(on_done)](const Result<Value>& answer) {
                    end_refresh(answer);
                    on_done(answer);
                  });
}

void GroupWorker::end_refresh(const Result<Value>& answer) {
  --refreshes_;
  const std::string_view pillar = answer ? (*answer)["pillar"].text() : "failed";
  if (pillar == "fetched") {
    pillar_owed_ = false;
    pillar_problem_.clear();
    backoff_.reset();
  } else if (!pillar.empty()) {
    pillar_owed_ = true;
  }
  if (answer && pillar == "failed") {
    const std::string problem = cat("cannot fetch pillar: ", (*answer)["reason"].text());
    if (problem != std::exchange(pillar_problem_, problem)) log::warning(problem);
  }
  const WorkerState state = server_.status().state;
  if (pillar_owed_ && state != WorkerState::kMissing && state != WorkerState::kDisabled) {
    retry_.start(backoff_.next(random_));
  }

  pass_snapshot_on();
  if (!answer) {
    callbacks_.on_failure(answer.error().message);
  } else if (pillar == "failed" && !has_pillar_) {
    callbacks_.on_failure(pillar_problem_);
  }
  if (refreshes_ > 0) callbacks_.on_refresh_begun();
}

void GroupWorker::take_snapshot(Snapshot snapshot) {
  has_pillar_ = snapshot.has_pillar;
  if (const std::string queue(snapshot.report["state_queue_dir"].text()); !queue.empty()) {
    const auto watched = parked_jobs_.watch(queue);
    if (!watched) log::warning("queued state runs may start late: ", watched.error().message);
  }
  held_ = std::move(snapshot);
  if (refreshes_ == 0) pass_snapshot_on();
}

void GroupWorker::pass_snapshot_on() {
  if (const auto snapshot = std::exchange(held_, std::nullopt)) callbacks_.on_snapshot(*snapshot);
}

Result<> GroupWorker::prepare(Value& start) {
  start.set("masters", Value::List(group_.masters.begin(), group_.masters.end()));
  start.set("first_group", first_);
  start.set("master", describe_master());
  if (!server_.resident()) master_as_told_ = start["master"];
  return callbacks_.before_start();
}

Value GroupWorker::describe_master() const {
  if (!connected_) return master_as_told_;
  for (const api::MasterStatus& master : masters_.status()) {
    if (master.name != master_ || !master.address) continue;
    return Value::map({{"name", master_},
                       {"ip", master.address->address.to_string()},
                       {"port", master.address->port},
                       {"transport", master.transport}});
  }
  return master_as_told_;
}

WorkerStatus GroupWorker::status() const {
  WorkerStatus status = server_.status();
  status.group = group_.name;
  if (status.problem.empty()) status.problem = pillar_problem_;
  return status;
}

}  // namespace holdfast::supervisor
