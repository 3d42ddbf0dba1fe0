#include "agent/python/group_worker.h"

#include "base/log.h"

namespace holdfast::python {
namespace {

void ignore_answer(const Result<Value>& /*answer*/) {}

}  // namespace

GroupWorker::GroupWorker(io::Loop& loop, api::Masters& masters, minion::Groups& groups,
                         const Options& options, Callbacks callbacks)
    : masters_(masters),
      minion_(groups),
      callbacks_(std::move(callbacks)),
      parked_jobs_(loop,
                   [this] {
                     server_.request(Value::map({{"type", "wake"}}), ignore_answer);
                   }),
      server_(loop, options,
              {.prepare = [this](Value& start) { return prepare(start); },
               .on_bus = callbacks_.on_bus,
               .on_snapshot = [this](Value report) { take_snapshot(std::move(report)); }}) {}

void GroupWorker::set_group(api::GroupNames group, bool first) {
  group_ = std::move(group);
  first_ = first;
}

void GroupWorker::refresh() {
  master_as_told_ = describe_master();
  send_refresh(Value::map({{"type", "refresh"}, {"master", master_as_told_}}), ignore_answer);
}

// A server that starts later is given it then.
void GroupWorker::pillar_changed() {
  if (server_.resident()) server_.request(Value::map({{"type", "pillar"}}), ignore_answer);
}

void GroupWorker::reload() {
  server_.reload();
  minion_.tell(name(),
               [](minion::State& state, MonoTime now) { state.handle_refresh_wanted(now); });
}

void GroupWorker::request(Value message, Server::OnDone on_done) {
  // Salt may have been installed or mended since a refresh failed.
  if (!state().python_has_fetched()) {
    minion_.tell(name(),
                 [](minion::State& state, MonoTime now) { state.handle_python_needed(now); });
  }
  // A move to another address of the same master fires no hook.
  if (Value master = describe_master(); server_.resident() && master != master_as_told_) {
    master_as_told_ = master;
    server_.request(Value::map({{"type", "address"}, {"master", std::move(master)}}),
                    ignore_answer);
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
  if (!refreshes) return server_.request(std::move(message), std::move(on_done));
  minion_.tell(name(), [](minion::State& state, MonoTime now) { state.handle_refresh_begun(now); });
  send_refresh(std::move(message), std::move(on_done));
}

void GroupWorker::send_refresh(Value message, Server::OnDone on_done) {
  message.set("connected", !state().master().empty());
  server_.request(std::move(message),
                  [this, on_done = std::move(on_done)](const Result<Value>& answer) {
                    minion_.tell(name(), [this, &answer](minion::State& state, MonoTime now) {
                      state.handle_refresh_ended(outcome_of(answer), now);
                    });
                    pass_snapshot_on();
                    on_done(answer);
                  });
}

minion::Refresh GroupWorker::outcome_of(const Result<Value>& answer) const {
  using Outcome = minion::Refresh::Outcome;
  if (!answer) {
    const WorkerState worker = server_.status().state;
    const bool missing = worker == WorkerState::kMissing || worker == WorkerState::kDisabled;
    return {missing ? Outcome::kMissing : Outcome::kFailed, answer.error().message};
  }
  const std::string_view pillar = (*answer)["pillar"].text();
  if (pillar == "failed") return {Outcome::kNoPillar, std::string((*answer)["reason"].text())};
  return {pillar == "postponed" ? Outcome::kPostponed : Outcome::kDone};
}

void GroupWorker::take_snapshot(Value report) {
  if (const std::string queue(report["state_queue_dir"].text()); !queue.empty()) {
    const auto watched = parked_jobs_.watch(queue);
    if (!watched) log::warning("queued state runs may start late: ", watched.error().message);
  }
  minion::Report found{.grains = report.take("grains"),
                       .verdicts = report.take("verdicts"),
                       .native_matching = report["native_matching"].truthy()};
  for (const auto& [variable, value] : report["environment"].entries()) {
    found.environment.push_back(cat(variable.text(), '=', value.text()));
  }
  minion_.tell(name(), [&found](minion::State& state, MonoTime now) {
    state.handle_report(std::move(found), now);
  });
  held_ = Snapshot{.has_pillar = report["has_pillar"].truthy(),
                   .beacons = report.take("beacons"),
                   .engines = report.take("engines"),
                   .startup_states = report["startup_states"].truthy()};
  pass_snapshot_on();
}

void GroupWorker::pass_snapshot_on() {
  if (state().is_refreshing()) return;
  if (const auto snapshot = std::exchange(held_, std::nullopt)) callbacks_.on_snapshot(*snapshot);
}

Result<> GroupWorker::prepare(Value& start) {
  start.set("group_name", group_.name);
  start.set("masters", Value::List(group_.masters.begin(), group_.masters.end()));
  start.set("first_group", first_);
  start.set("master", describe_master());
  start.set("pillar", state().profile().pillar);
  start.set("has_pillar", state().python_has_fetched());
  if (!server_.resident()) master_as_told_ = start["master"];
  return callbacks_.before_start();
}

Value GroupWorker::describe_master() const {
  for (const api::MasterStatus& master : masters_.status()) {
    if (master.name != state().master() || !master.address) continue;
    return Value::map({{"name", master.name},
                       {"ip", master.address->address.to_string()},
                       {"port", master.address->port},
                       {"transport", master.transport}});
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
