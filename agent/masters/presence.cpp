#include "agent/masters/presence.h"

#include <utility>

#include "base/clock.h"

namespace holdfast::masters {
namespace {

constexpr BackoffOptions kHelloRetries{.first = 2s, .cap = 30s, .jitter = 0.5};
constexpr int kMostHelloRetries = 4;

Value why_dropping(const api::Masters& masters, const std::string& name) {
  for (const api::MasterStatus& master : masters.status()) {
    if (master.name == name && master.drops) return master.drops->fault.detail;
  }
  return {};
}

}  // namespace

Presence::Presence(io::Loop& loop, api::Masters& masters, Sender& sender, Options options,
                   std::uint64_t seed)
    : loop_(loop),
      masters_(masters),
      sender_(sender),
      options_(std::move(options)),
      random_(seed),
      boot_id_(boot_id()),
      on_connect_(masters.on_connect([this](const api::ConnectEvent& event) { connected(event); })),
      on_disconnect_(masters.on_disconnect(
          [this](const api::DisconnectEvent& event) { connections_.erase(event.master); })),
      on_drops_(masters.on_drops([this](const api::DropsEvent& event) { drops_changed(event); })) {}

void Presence::connected(const api::ConnectEvent& event) {
  Value data = Value::map({{"id", sender_.minion_id()},
                           {"master", event.master},
                           {"address", event.address.address.to_string()},
                           {"reason", name_of(event.reason)},
                           {"cause", event.outage_cause ? name_of(*event.outage_cause) : Value()},
                           {"outage", event.outage ? to_seconds(*event.outage) : Value()},
                           {"boot_id", boot_id_},
                           {"version", options_.version}});
  connections_.insert_or_assign(
      event.master, Connection{std::move(data), new_uid(), Backoff(kHelloRetries),
                               io::Timer(loop_, [this, name = event.master] { announce(name); })});
  announce(event.master);
}

void Presence::set_interval(Duration interval) {
  if (interval == std::exchange(options_.interval, interval)) return;
  for (auto& [master, connection] : connections_) {
    if (connection.hello_uid.empty()) plan_present(connection);
  }
}

// Reactors start jobs at a hello, so a stray drop or a recovery is worth only a `present`.
void Presence::drops_changed(const api::DropsEvent& event) {
  const auto found = connections_.find(event.master);
  if (found == connections_.end()) return;
  if (Connection& connection = found->second; event.drops && event.drops->lasting) {
    connection.data.set("cause", Value());
    connection.data.set("outage", 0.0);
    connection.hello_uid = new_uid();
    connection.retries.reset();
  }
  announce(event.master);
}

void Presence::announce(const std::string& master) {
  Connection& connection = connections_.at(master);
  const std::string& uid = connection.hello_uid;
  connection.data.set("complete_since", options_.complete_since());
  connection.data.set("dropping_publishes", why_dropping(masters_, master));
  Event event{
      .tag = cat("holdfast/minion/", sender_.minion_id(), uid.empty() ? "/present" : "/hello"),
      .data = connection.data,
      .to = {.master = master},
      .uid = uid};
  if (uid.empty()) {
    sender_.send(master, {std::move(event)}, Sender::Span::kThisConnection);
    plan_present(connection);
  } else {
    sender_.send(master, {std::move(event)}, Sender::Span::kThisConnection,
                 [this, master, uid](bool confirmed) { hello_answered(master, uid, confirmed); });
  }
}

void Presence::hello_answered(const std::string& master, const std::string& uid, bool confirmed) {
  const auto found = connections_.find(master);
  if (found == connections_.end() || found->second.hello_uid != uid) return;
  Connection& connection = found->second;
  if (!confirmed && connection.retries.failures() < kMostHelloRetries) {
    connection.timer.start(connection.retries.next(random_));
    return;
  }
  connection.hello_uid.clear();
  plan_present(connection);
}

void Presence::plan_present(Connection& connection) {
  const Duration interval = options_.interval;
  if (interval > Duration::zero()) {
    connection.timer.start(random_.between(interval * 3 / 4, interval * 5 / 4));
  } else {
    connection.timer.stop();
  }
}

}  // namespace holdfast::masters
