#include "agent/minion/groups.h"

#include <unistd.h>

#include "agent/api/groups.h"
#include "agent/minion/basic_grains.h"
#include "agent/wire/msgpack.h"
#include "base/clock.h"
#include "base/log.h"
#include "base/version.h"

namespace holdfast::minion {
namespace {

Value pillar_request(const Profile& profile, const Value& salt) {
  const bool from_saltenv = salt["pillarenv_from_saltenv"].truthy() && !salt["pillarenv"].truthy();
  const Value& saltenv = salt[salt.find("saltenv") != nullptr ? "saltenv" : "environment"];
  Value extra = Value::map();
  for (const Value& key : salt["pass_to_ext_pillars"].items()) {
    if (const Value* value = salt.find(key.text())) extra.set(key.text(), *value);
  }
  Value load = Value::map({{"cmd", "_pillar"},
                           {"grains", profile.grains},
                           {"saltenv", saltenv},
                           {"pillarenv", from_saltenv ? saltenv : salt["pillarenv"]},
                           {"pillar_override", Value::map()},
                           {"extra_minion_data", extra},
                           {"ver", "2"}});
  // The extension then adds those that salt-minion last sent.
  if (!profile.collected_grains) load.set("holdfast", "basic_grains");
  return load;
}

Result<Value> pillar_in(api::Reply reply) {
  if (!reply) return fail(reply.error().message);
  Result<Value> pillar = wire::unpack_in_place(std::move(*reply));
  if (pillar && !pillar->is_map()) return fail("the master's answer is not a map");
  return pillar;
}

}  // namespace

Groups::Groups(io::Loop& loop, api::Masters& masters, Options options)
    : loop_(loop),
      masters_(masters),
      options_(std::move(options)),
      store_(loop, options_.state_dir, options_.id),
      announce_change_(loop, [this] { changed_.fire(true); }) {}

void Groups::reconfigure(Options options) {
  options.id = options_.id;
  options.state_dir = options_.state_dir;
  options_ = std::move(options);
  for (const auto& [name, group] : groups_) {
    tell(name, [this](State& state, MonoTime now) {
      state.set_patience(options_.refresh_timeout);
      state.handle_fetch_wanted(now);
    });
  }
}

api::Handle Groups::on_change(std::function<void()> callback) {
  return changed_.subscribe([callback = std::move(callback)](bool) { callback(); });
}

Groups::Group& Groups::find(const std::string& name) {
  if (const auto known = groups_.find(name); known != groups_.end()) return known->second;
  State state(store_.recall(name), options_.refresh_timeout,
              static_cast<uint64_t>(wall_now().time_since_epoch().count()));
  set_own_grains(state);
  io::Timer timer(loop_, [this, name] {
    tell(name, [](State& due, MonoTime now) { due.handle_timeout(now); });
  });
  return groups_.emplace(name, Group{std::move(state), std::move(timer)}).first->second;
}

void Groups::set_own_grains(State& state) const {
  Value overrides = address_grains();
  overrides.set("id", options_.id);
  // Stored grains name an earlier daemon.
  overrides.set("pid", getpid());
  overrides.set("holdfast", Value::map({{"version", version()}}));
  for (const auto& [name, value] : options_.configured_grains.entries()) {
    if (name.is_string()) overrides.set(name.text(), value);
  }
  state.set_own_grains(options_.basic_grains, overrides);
}

void Groups::tell(const std::string& name, const std::function<void(State&, MonoTime)>& input) {
  Group& group = find(name);
  input(group.state, mono_now());
  while (const std::optional<Action> action = group.state.poll_action()) {
    carry_out(name, group, *action);
  }
  group.timer.start_at(group.state.next_deadline());
  log_changes(group);
  announce_change_.start(0s);
}

void Groups::carry_out(const std::string& name, Group& group, Action action) {
  switch (action) {
    case Action::kRefresh:
    case Action::kTellPython:
      return python_tasks_.fire({name, action});
    case Action::kFetchPillar:
      set_own_grains(group.state);
      group.pillar_request =
          masters_.request({.master = group.state.master(),
                            .load = pillar_request(group.state.profile(), options_.salt)},
                           [this, name](api::Reply reply) {
                             tell(name, [&](State& state, MonoTime now) {
                               state.handle_own_pillar(pillar_in(std::move(reply)), now);
                             });
                           });
      return;
    case Action::kCancelFetch:
      return group.pillar_request.reset();
    case Action::kStore:
      return store_.remember(name, group.state.profile());
  }
}

void Groups::log_changes(Group& group) {
  const bool without_python = group.state.profile().without_python;
  if (without_python != std::exchange(group.logged_without_python, without_python)) {
    without_python ? log::warning("serving native functions only: ", group.state.python_problem())
                   : log::info("Salt's Python works again");
  }
  const std::string& problem = group.state.pillar_problem();
  if (problem != std::exchange(group.logged_problem, problem) && !problem.empty()) {
    log::warning(problem);
  }
}

Value Groups::grains() {
  const std::vector<api::GroupNames> groups = masters_.groups();
  return groups.empty() ? options_.configured_grains : (*this)[groups[0].name].profile().grains;
}

Value Groups::status() const {
  Value list = Value::list();
  for (const auto& [name, group] : groups_) {
    if (!api::is_configured(masters_, name)) continue;
    const State& state = group.state;
    const std::string& problem =
        state.python_problem().empty() ? state.pillar_problem() : state.python_problem();
    list.push(
        Value::map({{"group", name},
                    {"ready", state.is_fresh()},
                    {"native_only", state.profile().without_python},
                    {"problem", problem.empty() ? Value() : Value(problem)},
                    {"pillar_problem",
                     state.pillar_problem().empty() ? Value() : Value(state.pillar_problem())}}));
  }
  return list;
}

}  // namespace holdfast::minion
