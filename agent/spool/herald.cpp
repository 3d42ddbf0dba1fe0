#include "agent/spool/herald.h"

#include <utility>

#include "agent/spool/message.h"
#include "base/clock.h"
#include "base/log.h"

namespace holdfast::spool {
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

Herald::Herald(io::Loop& loop, api::Masters& masters, const Options& options, std::uint64_t seed)
    : loop_(loop),
      masters_(masters),
      options_(options),
      random_(seed),
      boot_id_(boot_id()),
      mailbox_(loop),
      on_drops_(masters.on_drops([this](const api::DropsEvent& event) { drops_changed(event); })) {}

void Herald::connected(const api::ConnectEvent& event) {
  Value data = Value::map({{"id", options_.minion_id},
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

void Herald::disconnected(const api::DisconnectEvent& event) { connections_.erase(event.master); }

void Herald::reconfigured() {
  for (auto& [master, connection] : connections_) {
    if (connection.hello_uid.empty()) plan_present(connection);
  }
}

// Reactors start jobs at a hello, so a stray drop or a recovery is worth only a `present`.
void Herald::drops_changed(const api::DropsEvent& event) {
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

void Herald::announce(const std::string& master) {
  Connection& connection = connections_.at(master);
  const std::string& uid = connection.hello_uid;
  connection.data.set("complete_since", complete_since_);
  connection.data.set("dropping_publishes", why_dropping(masters_, master));
  Event event{
      .tag = cat("holdfast/minion/", options_.minion_id, uid.empty() ? "/present" : "/hello"),
      .data = connection.data,
      .to = {.master = master},
      .uid = uid};
  if (uid.empty()) {
    send(std::move(event), {});
    plan_present(connection);
  } else {
    send(std::move(event),
         [this, master, uid](bool confirmed) { hello_answered(master, uid, confirmed); });
  }
}

void Herald::hello_answered(const std::string& master, const std::string& uid, bool confirmed) {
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

void Herald::plan_present(Connection& connection) {
  const Duration interval = options_.present_interval;
  if (interval > Duration::zero()) {
    connection.timer.start(random_.between(interval * 3 / 4, interval * 5 / 4));
  } else {
    connection.timer.stop();
  }
}

void Herald::send(Event event, std::function<void(bool confirmed)> done) {
  Message message{
      .envelope = {.uid = event.uid.empty() ? new_uid() : event.uid, .created = moment_now()},
      .load = take_event_load(event)};
  message.digest = digest_of(Kind::kEvent, message.load);
  if (const Result<> made = sign_message(masters_, options_.minion_id, message); !made) {
    log::warning("cannot sign ", printable(event.tag), ": ", made.error().message);
    if (done) mailbox_.post([done = std::move(done)] { done(false); });
    return;
  }
  const std::uint64_t id = ++last_request_;
  requests_[id] = masters_.request({.master = event.to.master, .load = std::move(message.load)},
                                   [this, id, done = std::move(done)](const api::Reply& reply) {
                                     requests_.extract(id).mapped().detach();
                                     if (done) done(reply && is_confirmation(*reply));
                                   });
}

}  // namespace holdfast::spool
