#include "agent/python/workers.h"

#include <algorithm>

#include "agent/python/event_routes.h"
#include "base/log.h"

namespace holdfast::python {
namespace {

// The result of saltutil.regen_keys must leave under the old key: no master knows the new one.
constexpr Duration kNewKeyDelay = 3s;
constexpr std::string_view kGroupIsGone = "the job's group of masters is no longer configured";

BusAddress bus_address_from(const protocol::Bus& bus) {
  BusAddress address{.pub_path = bus.pub_path,
                     .pull_path = bus.pull_path,
                     .length_prefix = bus.length_prefix,
                     .token = bus.token};
  if (const auto host = IpAddress::parse(bus.host)) {
    address.pub_endpoint = Endpoint{*host, bus.pub_port};
    address.pull_endpoint = Endpoint{*host, bus.pull_port};
  }
  return address;
}

}  // namespace

Workers::Workers(io::Loop& loop, api::Masters& masters, minion::Groups& groups, Options options,
                 Callbacks callbacks)
    : loop_(loop),
      masters_(masters),
      minion_(groups),
      options_(std::move(options)),
      callbacks_(std::move(callbacks)),
      bus_(loop, [this](const std::string& tag, Value data) { route_event(tag, std::move(data)); }),
      requests_(loop, masters,
                {.on_event = callbacks_.on_event,
                 .on_result = callbacks_.on_result,
                 .on_leave = callbacks_.on_leave,
                 .on_pillar =
                     [this](protocol::PillarOffer offer) { return judge_pillar(std::move(offer)); },
                 .on_keys_removed = [this] { new_key_timer_.start(kNewKeyDelay); }}),
      groupless_timer_(loop,
                       [this] {
                         for (const auto& on_done : std::exchange(groupless_, {})) {
                           on_done(fail(kGroupIsGone));
                         }
                       }),
      new_key_timer_(loop, [this] { masters_.sign_in_again(); }),
      on_task_(groups.on_python_task([this](const minion::PythonTask& task) { carry_out(task); })) {
}

void Workers::start() { follow_groups(); }

void Workers::reconfigure(Options options) {
  const bool changed = options != options_ || masters_.groups() != groups_;
  options_ = std::move(options);
  follow_groups();
  for (const auto& worker : workers_) {
    // A reload is also how an operator says that a fault is mended.
    if (changed || !worker->status().problem.empty() || !bus_problem_.empty()) worker->reload();
  }
}

void Workers::follow_groups() {
  groups_ = masters_.groups();
  std::vector<api::GroupNames> groups = groups_;
  // A minion with no master still has its schedule, beacons and engines.
  if (options_.salt_options["master_type"].text() == "disable") groups.resize(1);
  auto before = std::exchange(workers_, {});
  for (api::GroupNames& group : groups) {
    const auto kept = std::ranges::find_if(
        before, [&group](const auto& worker) { return worker && worker->name() == group.name; });
    const bool first = workers_.empty();
    const bool is_new = kept == before.end();
    workers_.push_back(is_new ? make_worker(group.name) : std::move(*kept));
    workers_.back()->set_group(std::move(group), first);
    if (is_new && first) workers_.back()->server().wake();
  }
  for (const auto& worker : before) {
    if (worker) worker->server().abandon({std::string(kGroupIsGone)});
  }
}

std::unique_ptr<GroupWorker> Workers::make_worker(const std::string& group) {
  return std::make_unique<GroupWorker>(
      loop_, masters_, minion_, options_,
      GroupWorker::Callbacks{
          .before_start = [this] { return requests_.listen(options_.request_socket); },
          .on_bus = [this](const protocol::Bus& bus) { open_bus(bus); },
          .on_snapshot = [this, group](const auto& latest) { take_snapshot(group, latest); }});
}

GroupWorker* Workers::worker_of_group(const std::string& group) const {
  for (const auto& worker : workers_) {
    if (worker->name() == group) return worker.get();
  }
  return nullptr;
}

void Workers::connected(const std::string& master) {
  // With master_type: func, the groups are not known at the start.
  if (workers_.empty()) follow_groups();
  bus_.publish("__master_connected", Value::map({{"master", master}}));
}

void Workers::disconnected(const std::string& master) {
  bus_.publish("__master_disconnected", Value::map({{"master", master}}));
}

void Workers::carry_out(const minion::PythonTask& task) {
  const bool refresh = task.action == minion::Action::kRefresh;
  if (GroupWorker* worker = worker_of_group(task.group)) {
    return refresh ? worker->refresh() : worker->pillar_changed();
  }
  if (!refresh) return;
  ask(task.group, {}, [this, group = task.group](const Result<protocol::Done>&) {
    minion_.tell(group, [](minion::State& state, MonoTime now) {
      state.handle_refresh_ended({minion::Refresh::Outcome::kMissing, std::string(kGroupIsGone)},
                                 now);
    });
  });
}

protocol::PillarVerdict Workers::judge_pillar(protocol::PillarOffer offer) {
  minion::Verdict verdict = minion::Verdict::kUseOther;
  const GroupWorker* worker = worker_of_group(offer.group);
  // One that an earlier daemon has left behind may hold a pillar of any age.
  if (offer.pillar.is_map() && worker != nullptr && worker->status().pid == offer.pid) {
    minion_.tell(offer.group, [&verdict, &offer](minion::State& state, MonoTime now) {
      verdict = state.handle_python_pillar(std::move(offer.pillar), now);
    });
  }
  if (verdict == minion::Verdict::kUseIt) return {protocol::Use::kYours};
  if (verdict == minion::Verdict::kFetchAgain) return {protocol::Use::kAgain};
  return {protocol::Use::kOther, minion_[offer.group].profile().pillar};
}

void Workers::ask(const std::string& group, protocol::Request request, Server::OnDone on_done) {
  if (GroupWorker* worker = worker_of_group(group)) {
    return worker->request(std::move(request), std::move(on_done));
  }
  groupless_.push_back(std::move(on_done));
  groupless_timer_.start(0s);
}

void Workers::run(Job job, std::function<void(Result<pid_t>)> on_forked) {
  ask(job.group, protocol::Run{job.key, job.attempt, job.master, std::move(job.load), job.may_wait},
      [on_forked = std::move(on_forked)](const Result<protocol::Done>& answer) {
        on_forked(answer.map(&protocol::Done::pid));
      });
}

void Workers::match(const std::string& group, Value load,
                    std::function<void(Result<bool>)> on_answer) {
  ask(group, protocol::Match{std::move(load)},
      [on_answer = std::move(on_answer)](const Result<protocol::Done>& answer) {
        on_answer(answer.map(&protocol::Done::matched));
      });
}

Result<std::unique_ptr<PythonProcess>> Workers::start_python(const std::string& role,
                                                             PythonProcess::Callbacks callbacks) {
  if (workers_.empty()) return fail("the masters are not known yet");
  return workers_.front()->server().start_python(role, std::move(callbacks));
}

Result<protocol::Start> Workers::first_message() {
  if (workers_.empty()) return fail("the masters are not known yet");
  return workers_.front()->server().first_message();
}

void Workers::take_snapshot(const std::string& group, const protocol::Snapshot& snapshot) {
  GroupWorker* worker = worker_of_group(group);
  if (worker == nullptr) return;
  if (worker == workers_.front().get()) callbacks_.on_snapshot(snapshot);
  if (!snapshot.has_pillar) return;
  // Once, for the first master to connect; at once for a minion that has none.
  if ((worker->master().empty() && !group.empty()) || std::exchange(started_up_, true)) return;
  if (!snapshot.startup_states) return;
  worker->request(protocol::RunStartupStates{worker->master()},
                  [](const Result<protocol::Done>& answer) {
                    if (!answer) log::error("cannot run startup_states: ", answer.error().message);
                  });
}

void Workers::open_bus(const protocol::Bus& bus) {
  const auto opened = bus_.listen(bus_address_from(bus));
  const std::string problem = opened ? "" : "no local event bus: " + opened.error().message;
  if (problem != std::exchange(bus_problem_, problem) && !opened) log::error(problem);
}

void Workers::route_event(const std::string& tag, Value data) {
  if (workers_.empty() || !data.is_map()) return;
  switch (route_of(tag)) {
    case Route::kNone:
      break;
    case Route::kToMasters:
      if (auto load = master_event_load(tag, std::move(data))) {
        callbacks_.on_event({.load = std::move(*load)});
      }
      break;
    case Route::kMine:
      update_mine(std::move(data));
      break;
    case Route::kRefreshEachGroup:
      refresh_each_group(tag, data);
      break;
    case Route::kFirstGroup:
      workers_.front()->pass_event(tag, data, false, [] {});
      break;
  }
}

void Workers::refresh_each_group(const std::string& tag, const Value& data) {
  // Whoever waits for this cannot tell groups apart, and may next run a native function.
  const auto on_handled = [this, left = std::make_shared<size_t>(workers_.size()),
                           awaited = tag.starts_with("pillar_refresh")] {
    if (--*left != 0 || !awaited) return;
    bus_.publish("/salt/minion/minion_pillar_refresh_complete", Value::map({{"complete", true}}));
  };
  for (const auto& worker : workers_) worker->pass_event(tag, data, true, on_handled);
}

void Workers::update_mine(Value load) {
  load.take("_stamp");
  if (!load["cmd"].text().starts_with("_mine")) return;
  for (const api::GroupNames& group : masters_.groups()) {
    if (mine_updates_.size() >= kMaxMineUpdates) {
      log::warning("dropped an update of the mine: ", kMaxMineUpdates, " wait for a master");
      mine_updates_.pop_front();
    }
    const auto update = mine_updates_.emplace(mine_updates_.end());
    update->emplace(loop_, masters_, masters::Request::Options{.group = group.name}, load,
                    [this, update](const api::Reply& reply) {
                      if (!reply) log::warning("cannot update the mine: ", reply.error().message);
                      mine_updates_.erase(update);
                    });
  }
}

std::vector<WorkerStatus> Workers::status() const {
  std::vector<WorkerStatus> all;
  for (const auto& worker : workers_) {
    all.push_back(worker->status());
    if (all.back().problem.empty()) all.back().problem = bus_problem_;
  }
  return all;
}

}  // namespace holdfast::python
