#include "agent/python/group_worker.h"

#include "base/log.h"

namespace holdfast::python {
namespace {

void ignore_answer(const Result<protocol::Done>& /*answer*/) {}

}  // namespace

GroupWorker::GroupWorker(io::Loop& loop, api::Masters& masters, minion::Groups& groups,
                         const Options& options, Callbacks callbacks)
    : masters_(masters),
      minion_(groups),
      callbacks_(std::move(callbacks)),
      parked_jobs_(loop, [this] { server_.request(protocol::Wake(), ignore_answer); }),
      server_(loop, options,
              {.prepare = [this](protocol::Start& start) { return prepare(start); },
               .on_bus = callbacks_.on_bus,
               .on_snapshot =
                   [this](protocol::Snapshot latest) { take_snapshot(std::move(latest)); }}) {}

void GroupWorker::set_group(api::GroupNames group, bool first) {
  group_ = std::move(group);
  first_ = first;
}

void GroupWorker::refresh() {
  master_as_told_ = describe_master();
  send_refresh(protocol::Refresh{master_as_told_}, ignore_answer);
}

// A server that starts later is given it then.
void GroupWorker::pillar_changed() {
  if (server_.resident()) server_.request(protocol::NewPillar(), ignore_answer);
}

void GroupWorker::reload() {
  server_.reload();
  minion_.tell(name(),
               [](minion::State& state, MonoTime now) { state.handle_refresh_wanted(now); });
}

void GroupWorker::request(protocol::Request request, Server::OnDone on_done) {
  // Salt may have been installed or mended since a refresh failed.
  if (!state().python_has_fetched()) {
    minion_.tell(name(),
                 [](minion::State& state, MonoTime now) { state.handle_python_needed(now); });
  }
  // A move to another address of the same master fires no hook.
  if (const auto master = describe_master();
      server_.resident() && master && master != master_as_told_) {
    master_as_told_ = master;
    server_.request(protocol::NewAddress{*master}, ignore_answer);
  }
  server_.request(std::move(request), std::move(on_done));
}

void GroupWorker::pass_event(const std::string& tag, const Value& data, bool refreshes,
                             std::function<void()> on_handled) {
  protocol::Event message{tag, data};
  auto on_done = [tag, on_handled = std::move(on_handled)](const Result<protocol::Done>& answer) {
    if (!answer) log::warning("cannot act on ", printable(tag), ": ", answer.error().message);
    on_handled();
  };
  if (!refreshes) return server_.request(std::move(message), std::move(on_done));
  minion_.tell(name(), [](minion::State& state, MonoTime now) { state.handle_refresh_begun(now); });
  send_refresh(std::move(message), std::move(on_done));
}

void GroupWorker::send_refresh(protocol::Request request, Server::OnDone on_done) {
  server_.request(
      std::move(request),
      [this, on_done = std::move(on_done)](const Result<protocol::Done>& answer) {
        minion_.tell(name(), [this, &answer](minion::State& state, MonoTime now) {
          state.handle_refresh_ended(outcome_of(answer), now);
        });
        pass_snapshot_on();
        on_done(answer);
      },
      !state().master().empty());
}

minion::Refresh GroupWorker::outcome_of(const Result<protocol::Done>& answer) const {
  using Outcome = minion::Refresh::Outcome;
  if (!answer) {
    const WorkerState worker = server_.status().state;
    const bool missing = worker == WorkerState::kMissing || worker == WorkerState::kDisabled;
    return {missing ? Outcome::kMissing : Outcome::kFailed, answer.error().message};
  }
  if (answer->pillar == protocol::Fetch::kFailed) return {Outcome::kNoPillar, answer->reason};
  return {answer->pillar == protocol::Fetch::kPostponed ? Outcome::kPostponed : Outcome::kDone};
}

void GroupWorker::take_snapshot(protocol::Snapshot snapshot) {
  if (!snapshot.state_queue_dir.empty()) {
    const auto watched = parked_jobs_.watch(snapshot.state_queue_dir);
    if (!watched) log::warning("queued state runs may start late: ", watched.error().message);
  }
  minion_.tell(name(), [&snapshot](minion::State& state, MonoTime now) {
    state.handle_report({.grains = std::exchange(snapshot.grains, {}),
                         .inexact_grains = std::exchange(snapshot.inexact_grains, {}),
                         .environment = std::exchange(snapshot.environment, {}),
                         .verdicts = std::exchange(snapshot.verdicts, {}),
                         .native_matching = snapshot.native_matching},
                        now);
  });
  held_ = std::move(snapshot);
  pass_snapshot_on();
}

void GroupWorker::pass_snapshot_on() {
  if (state().is_refreshing()) return;
  if (const auto snapshot = std::exchange(held_, std::nullopt)) callbacks_.on_snapshot(*snapshot);
}

Result<> GroupWorker::prepare(protocol::Start& start) {
  start.group_name = group_.name;
  start.masters = group_.masters;
  start.first_group = first_;
  start.master = describe_master();
  start.pillar = state().profile().pillar;
  start.has_pillar = state().python_has_fetched();
  if (!server_.resident()) master_as_told_ = start.master;
  return callbacks_.before_start();
}

std::optional<protocol::Master> GroupWorker::describe_master() const {
  for (const api::MasterStatus& master : masters_.status()) {
    if (master.name != state().master() || !master.address) continue;
    return protocol::Master{master.name, master.address->address.to_string(), master.address->port,
                            master.transport};
  }
  return master_as_told_;
}

WorkerStatus GroupWorker::status() const {
  WorkerStatus status = server_.status();
  status.group = group_.name;
  if (status.problem.empty()) status.problem = state().pillar_problem();
  return status;
}

}  // namespace holdfast::python
