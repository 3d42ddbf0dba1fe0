#include "agent/masters/presence.h"

#include <algorithm>
#include <memory>
#include <utility>

#include "base/beat.h"
#include "base/clock.h"
#include "base/text.h"

namespace holdfast::masters {
namespace {

constexpr BackoffOptions kRetries{.first = 2s, .cap = 30s, .jitter = 0.5};
constexpr int kMostRetries = 4;
constexpr size_t kLongestFault = 200;
constexpr double kLongestSpreadSeconds = 3600;
constexpr Duration kClockStep = 30s;
// A publish may be on its way for this long, so the extension may have been deaf a little longer.
constexpr Duration kRollCallMargin = 500ms;

api::MasterStatus status_of(const api::Masters& masters, const std::string& name) {
  for (api::MasterStatus& master : masters.status()) {
    if (master.name == name) return std::move(master);
  }
  return {};
}

size_t alternatives_in(const api::Masters& masters, const std::string& group) {
  for (const api::GroupNames& names : masters.groups()) {
    if (names.name == group && !names.masters.empty()) return names.masters.size() - 1;
  }
  return 0;
}

Value trail_to_value(const api::Trail& trail) {
  return Value::map({{"secret", to_hex(trail.secret)},
                     {"bytes", trail.bytes},
                     {"address", trail.source.address.to_string()},
                     {"port", trail.source.port}});
}

// It changes only when the wall clock is set.
Duration clock_setting() { return wall_now().time_since_epoch() - time_since_boot(); }

}  // namespace

Presence::Presence(io::Loop& loop, api::Masters& masters, Sender& sender, Options options,
                   std::uint64_t seed)
    : loop_(loop),
      masters_(masters),
      sender_(sender),
      options_(std::move(options)),
      random_(seed),
      boot_id_(boot_id()),
      look_(loop, [this] { look(); }),
      on_connect_(masters.on_connect([this](const api::ConnectEvent& event) { connected(event); })),
      on_disconnect_(masters.on_disconnect(
          [this](const api::DisconnectEvent& event) { disconnected(event); })),
      on_drops_(masters.on_drops([this](const api::DropsEvent& event) { drops_changed(event); })),
      on_renewal_(masters.on_renewal([this](const std::string& master) { announce(master); })),
      on_publish_(masters.on_publish([this](const api::Publish& publish) {
        if (const Value* answer = publish.load.find(kAnswerKey))
          take_answer(publish.master, *answer);
      })) {}

void Presence::connected(const api::ConnectEvent& event) {
  if (leaving_) return;
  Value data = Value::map({{"id", sender_.minion_id()},
                           {"master", event.master},
                           {"address", event.address.address.to_string()},
                           {"reason", name_of(event.reason)},
                           {"cause", event.outage_cause ? name_of(*event.outage_cause) : Value()},
                           {"detail", event.outage_cause ? last_faults_[event.group] : Value()},
                           {"outage", event.outage ? to_seconds(*event.outage) : Value()},
                           {"boot_id", boot_id_},
                           {"version", options_.version},
                           {"alternatives", alternatives_in(masters_, event.group)},
                           {"run", run_}});
  connections_.insert_or_assign(
      event.master, Connection{.group = event.group,
                               .data = std::move(data),
                               .retries = Backoff(kRetries),
                               .timer = io::Timer(loop_, [this, name = event.master] {
                                 connections_.at(name).uid.empty() ? announce(name) : send(name);
                               })});
  announce(event.master);
  look_soon();
}

// Not at once: what has begun, such as the worker, should have ended.
void Presence::look_soon() { look_.start(options_.look_interval / 10); }

void Presence::disconnected(const api::DisconnectEvent& event) {
  last_faults_[event.group] = printable(event.detail, kLongestFault);
  if (connections_.erase(event.master) == 0 || !event.draining) return;
  const auto successor = std::ranges::find(connections_, event.group,
                                           [](const auto& entry) { return entry.second.group; });
  if (successor == connections_.end()) return;
  sender_.send(event.master, {goodbye(event.master, name_of(event.reason), successor->first)});
}

void Presence::set_interval(Duration interval) {
  if (interval == std::exchange(options_.interval, interval)) return;
  for (auto& [master, connection] : connections_) {
    if (connection.uid.empty()) plan_present(connection);
  }
}

void Presence::say_goodbye(std::string_view reason, std::function<void()> done) {
  leaving_ = true;
  look_.stop();
  if (connections_.empty()) return done();
  const auto unanswered = std::make_shared<size_t>(connections_.size());
  for (const auto& [master, connection] : std::exchange(connections_, {})) {
    sender_.send(master, {goodbye(master, reason, {})}, Sender::Span::kThisConnection,
                 [unanswered, done](bool) {
                   if (--*unanswered == 0) done();
                 });
  }
}

Event Presence::goodbye(const std::string& master, std::string_view reason, Value successor) {
  return {.tag = cat("holdfast/minion/", sender_.minion_id(), "/goodbye"),
          .data = Value::map({{"id", sender_.minion_id()},
                              {"master", master},
                              {"reason", reason},
                              {"successor", std::move(successor)},
                              {"run", run_},
                              {"sequence", ++sequence_}}),
          .to = {.master = master}};
}

// Reactors start jobs at a hello, so a stray drop or a recovery is worth only a `present`.
void Presence::drops_changed(const api::DropsEvent& event) {
  const auto found = connections_.find(event.master);
  if (found == connections_.end()) return;
  if (Connection& connection = found->second; event.drops && event.drops->lasting) {
    connection.data.set("cause", Value());
    connection.data.set("detail", Value());
    connection.data.set("outage", 0.0);
    connection.greeting = true;
    connection.uid.clear();
  }
  announce(event.master);
}

void Presence::take_answer(const std::string& master, const Value& answer) {
  const auto found = connections_.find(master);
  if (found == connections_.end()) return;
  Connection& connection = found->second;
  const uint64_t size = answer["fleet_size"].as_uint().value_or(0);
  const uint64_t workers = answer["workers"].as_uint().value_or(0);
  fleets_[master] = Value::map({{"fleet_size", size}, {"workers", workers}});
  masters_.set_fleet(master, size, workers);
  const double spread = answer["spread_seconds"].as_double().value_or(0);
  connection.spread = from_seconds(spread > 0 ? std::min(spread, kLongestSpreadSeconds) : 0);
  const double heard_for = answer["listening_seconds"].as_double().value_or(0);
  if (to_seconds(mono_now() - connection.told_at + kRollCallMargin) > heard_for) {
    plan_within(connection, connection.spread);
  }
}

void Presence::look() {
  if (connections_.empty()) return;
  look_.start_at(next_beat(mono_now(), options_.look_interval));
  const Value condition = options_.condition();
  for (auto& [master, connection] : connections_) {
    if (condition != connection.told_condition ||
        std::chrono::abs(clock_setting() - connection.told_clock) > kClockStep) {
      plan_within(connection, std::min(connection.spread, options_.look_interval));
    } else if (status_of(masters_, master).probe_interval != connection.told_probe_interval) {
      plan_within(connection, connection.spread);
    }
  }
}

// A hello that is still unconfirmed keeps its uid, so that a reactor can tell the repeat.
void Presence::announce(const std::string& master) {
  const auto found = connections_.find(master);
  if (found == connections_.end()) return;
  Connection& connection = found->second;
  if (!connection.greeting || connection.uid.empty()) {
    connection.uid = new_uid();
    connection.retries.reset();
  }
  connection.timer.stop();
  connection.due = kNever;
  send(master);
}

void Presence::describe(const std::string& master, Connection& connection) {
  const api::MasterStatus status = status_of(masters_, master);
  // The old pace is kept up until the master is known to expect no more than the new one.
  if (connection.greeting) masters_.keep_trail(master, status.probe_interval);
  connection.told_at = mono_now();
  connection.told_probe_interval = status.probe_interval;
  connection.told_clock = clock_setting();
  connection.told_condition = options_.condition();
  Value& data = connection.data;
  data.set("sequence", ++sequence_);
  data.set("complete_since", options_.complete_since());
  data.set("dropping_publishes", status.drops ? status.drops->fault.detail : Value());
  data.set("probe_interval", to_seconds(status.probe_interval));
  data.set("present_interval", to_seconds(options_.interval));
  data.set("trail", status.trail ? trail_to_value(*status.trail) : Value());
  data.set("fleet", fleets_[master]);
  for (const auto& [name, value] : connection.told_condition.entries()) {
    data.set(name.text(), value);
  }
}

void Presence::send(const std::string& master) {
  Connection& connection = connections_.at(master);
  describe(master, connection);
  Event event{.tag = cat("holdfast/minion/", sender_.minion_id(),
                         connection.greeting ? "/hello" : "/present"),
              .data = connection.data,
              .to = {.master = master},
              .uid = connection.uid};
  sender_.send(
      master, {std::move(event)}, Sender::Span::kThisConnection,
      [this, master, uid = connection.uid](bool confirmed) { answered(master, uid, confirmed); });
}

void Presence::answered(const std::string& master, const std::string& uid, bool confirmed) {
  const auto found = connections_.find(master);
  if (found == connections_.end() || found->second.uid != uid) return;
  Connection& connection = found->second;
  if (!confirmed && connection.retries.failures() < kMostRetries) {
    connection.timer.start(connection.retries.next(random_));
    return;
  }
  if (confirmed) masters_.keep_trail(master, connection.told_probe_interval);
  connection.uid.clear();
  connection.greeting = false;
  if (connection.due == kNever) return plan_present(connection);
  connection.timer.start_at(connection.due);
}

void Presence::plan_present(Connection& connection) {
  const Duration interval = options_.interval;
  connection.due = interval > Duration::zero()
                       ? mono_now() + random_.between(interval * 3 / 4, interval * 5 / 4)
                       : kNever;
  connection.timer.start_at(connection.due);
}

void Presence::plan_within(Connection& connection, Duration limit) {
  if (connection.due <= mono_now() + limit) return;
  connection.due = mono_now() + random_.between(0s, limit);
  if (connection.uid.empty()) connection.timer.start_at(connection.due);
}

}  // namespace holdfast::masters
