#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "agent/wire/framing.h"
#include "agent/wire/http.h"
#include "agent/wire/sign_in.h"
#include "base/address.h"
#include "base/alive_interval.h"
#include "failover/group.h"
#include "failover/health.h"
#include "failover/pace.h"
#include "failover/worker_watch.h"
#include "resolver/name.h"

namespace holdfast::link {

struct TlsOptions {
  std::string certificate_file;
  std::string key_file;     // empty if the certificate's file holds the key too
  std::string authorities;  // a file; empty for the system's
  std::string ciphers;
  bool verify = true;

  bool operator==(const TlsOptions&) const = default;
};

// Numbers below 1 leave the kernel's.
struct Keepalive {
  bool on = true;
  int idle_seconds = 300;
  int interval_seconds = -1;
  int count = -1;

  bool operator==(const Keepalive&) const = default;
};

// An HTTP proxy that every connection goes through.
struct ProxyOptions {
  std::string host;
  uint16_t port = 0;
  std::string credentials;  // "user:password", or empty

  [[nodiscard]] std::string name() const { return wire::authority(host, port); }
  bool operator==(const ProxyOptions&) const = default;
};

struct SocketOptions {
  // Unset, each master's is detected.
  std::optional<wire::Transport> transport = wire::Transport::kZeromq;
  std::optional<ProxyOptions> proxy;
  std::optional<TlsOptions> tls;
  std::optional<IpAddress> source_address;
  std::string source_interface;
  Keepalive keepalive;
  std::optional<uint16_t> publish_port;  // overrides the one that the master names
  size_t max_message_bytes = size_t{256} << 20U;

  // The name to look up for a master. Behind a proxy, the master's own is the proxy's to resolve.
  [[nodiscard]] const std::string& first_hop(const std::string& master_host) const {
    return proxy ? proxy->host : master_host;
  }
  bool operator==(const SocketOptions&) const = default;
};

inline constexpr std::string_view kPrivateFile = "minion.pem";
inline constexpr std::string_view kPublicFile = "minion.pub";
inline constexpr std::string_view kPinFile = "minion_master.pub";

struct KeyOptions {
  std::string minion_id;
  std::string pki_dir;
  unsigned key_bits = 2048;
  wire::Algorithms algorithms;
  std::string fingerprint;
  std::string fingerprint_hash = "sha256";
  std::string signer_name;  // in pki_dir, without ".pub"; empty unless master keys must be signed
  bool always_verify_signature = false;
  bool open_mode = false;
  bool verify_publishes = true;
  bool allow_sha1 = true;
  bool sign_returns = false;
  // For diagnosis: make no key and pin none.
  bool read_only = false;
  // By name, the paths of files that stand in for those in pki_dir.
  std::map<std::string, std::string, std::less<>> elsewhere{};

  [[nodiscard]] std::string path_of(std::string_view name) const {
    const auto other = elsewhere.find(name);
    return other != elsewhere.end() ? other->second : cat(pki_dir, '/', name);
  }
  bool operator==(const KeyOptions&) const = default;
};

// These change without touching a connection.
struct Timing {
  failover::HealthOptions health;
  failover::WorkerWatchOptions workers;
  // Unset, each sign-in draws its own from 30 to 60 s.
  std::optional<Duration> sign_in_timeout;
  // The longest random wait before signing in for a new key.
  Duration reauth_spread{};
  // Failback and its interval come from each group.
  failover::GroupOptions group;
  failover::PaceOptions pace;
  // Over any number of connections, each of which may meet the crowd anew.
  Duration longest_wait_for_room = failover::Crowd::kLongestCrowd;
  // Report the end when no master has been connected for this long.
  std::optional<Duration> give_up_after;
  // Waiting on a sign-in does not count towards that.
  bool wait_out_sign_ins = false;
  // Give up ZeroMQ's pings to be rid of a master's heartbeats. A change renews the connections.
  bool avoid_heartbeats = false;

  // For a TCP connection, and twice that for the handshake on it. Past the third SYN.
  [[nodiscard]] Duration connect_timeout() const {
    return std::max<Duration>(1s, health.shortest_timeout) * 7 / 2;
  }
  bool operator==(const Timing&) const = default;
};

struct MasterSpec {
  std::string name;
  std::string host;
  uint16_t port = 4506;

  bool operator==(const MasterSpec&) const = default;
};

struct GroupSpec {
  enum class Order { kAsListed, kShuffled, kDistributed };

  std::string name;
  std::vector<MasterSpec> masters;
  Order order = Order::kAsListed;
  bool failback = false;
  Duration failback_interval = kAliveInterval;

  bool operator==(const GroupSpec&) const = default;
};

struct Options {
  std::vector<GroupSpec> groups;
  SocketOptions sockets;
  KeyOptions keys;
  Timing timing;
  resolver::Options resolver;
};

}  // namespace holdfast::link
