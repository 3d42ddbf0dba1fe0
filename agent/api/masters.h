// All that the rest of the daemon sees of masters. Everything here runs on the loop, and no
// callback comes from inside a call.
//
// A master is known by its name as configured, which is unique. Masters form groups: hot/hot
// across groups, failover inside one. A group's name is stable across restarts.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "agent/api/hook.h"
#include "base/address.h"
#include "base/reason.h"
#include "base/result.h"
#include "base/time.h"
#include "base/value.h"

namespace holdfast::api {

// For each master, connect and disconnect strictly alternate, and connect comes first. On a
// failback the new master's connect comes before the old one's disconnect.
struct ConnectEvent {
  std::string group;
  std::string master;
  Endpoint address;  // of the request port
  // kStartup, kReconnect, kFailover, kFailback or kAddressChanged.
  Reason reason = Reason::kStartup;
  // How long the group had no master, from the last sign of life. Empty for its first connection.
  std::optional<Duration> outage;
  // What began the outage.
  std::optional<Reason> outage_cause;
  // The master has a long queue of other minions. What costs it much should wait for on_room.
  bool crowded = false;
};

// It is our turn with a master whose connect said `crowded`. None comes after its disconnect.
struct RoomEvent {
  std::string group;
  std::string master;
};

struct DisconnectEvent {
  std::string group;
  std::string master;
  Endpoint address;
  Reason reason = Reason::kClosed;
  std::string detail;
  // How long ago the master last gave a sign of life: the outage so far.
  Duration outage{};
  // The master is well, and still takes requests for as long as it is held.
  bool draining = false;
};

// A job as the master published it: verified, opened and no replay, but not matched to this minion.
// One may still come from a draining master just after its disconnect.
struct Publish {
  std::string group;
  std::string master;
  Value load;  // a map
};

// Publishes that came from a master and could not be taken. Repeats are not among them.
struct Drops {
  Fault fault;  // of the last one: kPublishesDropped or kUnsupportedAlgorithm
  // Later publishes will fare no better. Otherwise it may have been a stray, and is soon forgotten.
  bool lasting = false;

  bool operator==(const Drops&) const = default;
};

// Drops have begun or ended, or have become lasting.
struct DropsEvent {
  std::string group;
  std::string master;
  std::optional<Drops> drops;
};

struct Request {
  std::string master;
  // A map with "cmd". The link sets id, tok, ts, nonce and the sig of minion_sign_messages, seals
  // it for the current key, and signs in again and resends if that key is out of date.
  Value load;
  // From the call to the reply, not counting the time in which an upload makes progress.
  Duration timeout = 60s;
  // Send the load as it is, unsealed; the reply then proves nothing.
  bool clear = false;
  // Nothing waits for the reply yet, so it goes over connections that no other request uses.
  bool ahead = false;
};

struct RequestError {
  enum class Kind {
    kNotConnected,  // not sent: the master is neither active nor draining
    kQueueFull,     // not sent: too many requests wait already
    kTooLarge,      // not sent: this master can never take it
    kInterrupted,   // the connection ended; the master may have acted on it
    kTimedOut,      // the master may have acted on it
    kRefused,       // the master would not open it even after a new sign-in, or answered nonsense
  };
  Kind kind = Kind::kNotConnected;
  std::string message;
};

// The reply's MessagePack, opened but not decoded. For "_pillar" it is the verified pillar itself.
using Reply = tl::expected<std::string, RequestError>;

// What lets a master tell which of its connections is our subscription. See wire/trail.h.
struct Trail {
  std::string secret;
  uint64_t bytes = 0;  // sent so far
  Endpoint source;     // our end
};

enum class MasterState { kConnected, kSuspect, kConnecting, kWaiting, kStandby, kDraining };

// "connected"
[[nodiscard]] std::string_view name_of(MasterState state);

struct MasterStatus {
  std::string group;
  std::string name;
  MasterState state = MasterState::kConnecting;
  std::optional<Endpoint> address;  // in use, or last tried
  Reason reason = Reason::kStartup;
  std::string detail;       // the reason in words, with the remedy where there is one
  Duration for_how_long{};  // connected, or not connected
  std::optional<Duration> round_trip;
  std::optional<Duration> next_attempt_in;
  uint64_t sign_ins = 0;
  uint64_t failed_attempts = 0;
  std::string transport;  // empty until it is detected
  std::string proxy;      // "HOST:PORT", or empty; `address` is then the proxy's
  uint64_t publishes_taken = 0;
  uint64_t publishes_dropped = 0;
  // While it is connected and its jobs do not arrive; `reason` and `detail` then say the same.
  std::optional<Drops> drops{};
  // How often its connection is really probed. Zero without a connection, or with probes off.
  Duration probe_interval{};
  // None without a connection, or behind a ZeroMQ broker.
  std::optional<Trail> trail{};
  // On all connections to it, with the headers of TCP and IP.
  uint64_t bytes_sent = 0;
  uint64_t bytes_received = 0;
};

struct GroupNames {
  std::string name;
  std::vector<std::string> masters;

  bool operator==(const GroupNames&) const = default;
};

class Masters {
 public:
  Masters() = default;
  Masters(const Masters&) = delete;
  Masters& operator=(const Masters&) = delete;
  virtual ~Masters() = default;

  Handle on_connect(Hook<ConnectEvent>::Callback callback) {
    return connected_.subscribe(std::move(callback));
  }
  Handle on_disconnect(Hook<DisconnectEvent>::Callback callback) {
    return disconnected_.subscribe(std::move(callback));
  }
  Handle on_room(Hook<RoomEvent>::Callback callback) {
    return room_.subscribe(std::move(callback));
  }
  Handle on_publish(Hook<Publish>::Callback callback) {
    return published_.subscribe(std::move(callback));
  }
  Handle on_drops(Hook<DropsEvent>::Callback callback) {
    return drops_changed_.subscribe(std::move(callback));
  }
  // That master has a new subscription, and so a new trail, with no disconnect in between.
  Handle on_renewal(Hook<std::string>::Callback callback) {
    return renewed_.subscribe(std::move(callback));
  }

  // Calls back exactly once, unless the handle is destroyed first. Requests may overtake each
  // other, and large ones get a connection of their own.
  virtual Handle request(Request request, std::function<void(Reply)> on_reply) = 0;
  // If this master is left while it is well, it keeps taking requests until the last hold ends.
  virtual Handle hold(const std::string& master) = 0;
  // A signature by the minion's key: PKCS#1 v1.5 with SHA-256 if that is RSA, else the only kind
  // that its type has. Fails while there is no key, which is never so once a master has connected.
  [[nodiscard]] virtual Result<std::string> sign(std::string_view message) = 0;
  // Reads the key files again, makes those that are missing, and signs in with every master anew.
  virtual void sign_in_again() = 0;
  // From now on the trail to that master goes on about this often, even if probes do not. Zero
  // leaves it to them.
  virtual void keep_trail(const std::string& /*master*/, Duration /*interval*/) {}
  // What that master's extension says of it: its accepted keys and its worker_threads. Zero is
  // unknown. It may change the master's probe_interval, which status() shows at once.
  virtual void set_fleet(const std::string& /*master*/, uint64_t /*fleet_size*/,
                         uint64_t /*workers*/) {}

  // In the order of the config. A reload can change them.
  [[nodiscard]] virtual std::vector<GroupNames> groups() const = 0;
  // For people and monitoring.
  [[nodiscard]] virtual std::vector<MasterStatus> status() const = 0;

 protected:
  Hook<ConnectEvent> connected_;
  Hook<DisconnectEvent> disconnected_;
  Hook<RoomEvent> room_;
  Hook<Publish> published_;
  Hook<DropsEvent> drops_changed_;
  Hook<std::string> renewed_;
};

}  // namespace holdfast::api
