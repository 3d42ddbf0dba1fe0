#include "agent/daemon/link_options.h"

#include <algorithm>

#include "agent/config/profile.h"
#include "agent/config/proxy.h"

namespace holdfast {
namespace {

bool is_metered(const config::Config& config) {
  return config.text(config::kProfileKey) == config::kMetered;
}

// Of the rounds of probes, one in so many has those that open a connection, and a look-up.
int full_round_every(const config::Config& config) { return is_metered(config) ? 5 : 1; }

link::GroupSpec group_spec(const config::Group& group) {
  using Order = link::GroupSpec::Order;
  link::GroupSpec spec{.name = group.name,
                       .order = group.order == config::Order::kShuffled      ? Order::kShuffled
                                : group.order == config::Order::kDistributed ? Order::kDistributed
                                                                             : Order::kAsListed,
                       .failback = group.failback,
                       .failback_interval = group.failback_interval};
  for (const config::Master& master : group.masters) {
    spec.masters.push_back({master.name, master.host, master.port});
  }
  return spec;
}

// Nothing for `detect`.
std::optional<wire::Transport> configured_transport(const config::Config& config) {
  using enum wire::Transport;
  for (const wire::Transport transport : {kZeromq, kTcp, kWs}) {
    if (config.text("transport") == name_of(transport)) return transport;
  }
  return std::nullopt;
}

link::SocketOptions socket_options(const config::Config& config) {
  const auto number = [&](std::string_view key) { return static_cast<int>(config.integer(key)); };
  link::SocketOptions options{
      .transport = configured_transport(config),
      .source_address = IpAddress::parse(config.text("source_address")),
      .source_interface = config.text("source_interface_name"),
      .keepalive = {config.flag("tcp_keepalive"), number("tcp_keepalive_idle"),
                    number("tcp_keepalive_intvl"), number("tcp_keepalive_cnt")},
      .max_message_bytes = static_cast<size_t>(config.integer("link.max_message_bytes"))};
  if (const Value ssl = config.value("ssl"); ssl.truthy()) {
    options.tls = {.certificate_file = std::string(ssl["certfile"].text()),
                   .key_file = std::string(ssl["keyfile"].text()),
                   .authorities = std::string(ssl["ca_certs"].text()),
                   .ciphers = std::string(ssl["ciphers"].text()),
                   .verify = ssl["cert_reqs"].text() != "CERT_NONE"};
  }
  if (const auto proxy = config::Proxy::parse(config.value("link.proxy").text())) {
    options.proxy = {proxy->host, proxy->port, proxy->credentials};
  }
  constexpr int kUsualPublishPort = 4505;
  if (number("publish_port") != kUsualPublishPort) options.publish_port = number("publish_port");
  return options;
}

// Of a digest that the config names as Python does.
std::string openssl_name(std::string digest) {
  std::ranges::replace(digest, '_', '-');
  if (digest.starts_with("blake2")) digest += digest == "blake2b" ? "512" : "256";
  return digest;
}

link::KeyOptions key_options(const config::Config& config) {
  // The config allows no other names, and has key_type agree with signing_algorithm.
  const auto encryption = wire::encryption_named(config.text("encryption_algorithm"));
  const auto signing = wire::signing_named(config.text("signing_algorithm"));
  const auto cipher = wire::cipher_named(config.text("symmetric_algorithm"));
  HOLDFAST_CHECK(encryption && signing && cipher);
  return {.minion_id = config.id(),
          .pki_dir = config.paths().pki_dir,
          .key_bits = static_cast<unsigned>(config.integer("keysize")),
          .algorithms = {*encryption, *signing, *cipher},
          .fingerprint = config.text("master_finger"),
          .fingerprint_hash = openssl_name(config.text("hash_type")),
          .signer_name =
              config.flag("verify_master_pubkey_sign") ? config.text("master_sign_key_name") : "",
          .always_verify_signature = config.flag("always_verify_signature"),
          .open_mode = config.flag("open_mode"),
          .verify_publishes = config.flag("sign_pub_messages"),
          .allow_sha1 = !config.flag("fips_mode"),
          .sign_returns = config.flag("minion_sign_messages")};
}

BackoffOptions redial_backoff(const config::Config& config) {
  // Unless told otherwise, a master that comes back is found within one probe interval.
  const Duration interval = config.duration("master_alive_interval");
  BackoffOptions backoff{.cap = interval > 0s ? std::clamp<Duration>(interval, 1s, 10s) : 5s,
                         .jitter = config.flag("recon_randomize") ? 1.0 : 0.0};
  if (config.is_set("recon_default"))
    backoff.first = std::max(backoff.first, config.duration("recon_default"));
  if (config.is_set("recon_max") || is_metered(config)) backoff.cap = config.duration("recon_max");
  backoff.cap = std::max(backoff.cap, backoff.first);
  return backoff;
}

failover::PaceOptions pace_options(const config::Config& config) {
  // A metered line is slow enough for any fleet, and slower probes would let a NAT forget it.
  const bool stretches = !is_metered(config);
  return {.probe_interval = stretches && !config.is_set("master_alive_interval"),
          .probe_timeout = !config.is_set("link.probe_timeout"),
          .worker_interval = stretches && !config.is_set("link.worker_probe_interval"),
          .worker_timeout = !config.is_set("link.worker_probe_timeout"),
          .renewals = stretches && !config.is_set("link.renew_interval"),
          .sign_in_delay = !config.is_set("random_reauth_delay"),
          .sign_in_timeout = !config.is_set("auth_timeout") && !config.is_set("auth_tries")};
}

link::Timing timing(const config::Config& config) {
  const Duration interval = config.duration("master_alive_interval");
  const Duration acceptance = std::max<Duration>(100ms, config.duration("acceptance_wait_time"));
  // Salt sends a sign-in again at each timeout. One that is waited for just as long costs less.
  const Duration all_tries =
      config.duration("auth_timeout") * std::max<int64_t>(1, config.integer("auth_tries"));
  // A WebSocket publisher of 3008 needs no renewals, and one of 3007 keeps a task for each.
  const bool renews =
      interval > 0s && (config.text("transport") != "ws" || config.is_set("link.renew_interval"));

  link::Timing timing{
      .health = {interval, config.duration("link.probe_timeout"), full_round_every(config)},
      .workers = {interval > 0s ? config.duration("link.worker_probe_interval") : 0s,
                  config.duration("link.worker_probe_timeout")},
      .reauth_spread = config.duration("random_reauth_delay"),
      .group = {.renew_interval = renews ? config.duration("link.renew_interval") : 0s,
                .redial = redial_backoff(config),
                .acceptance = {acceptance,
                               std::max(acceptance, config.duration("acceptance_wait_time_max")),
                               0.2},
                .startup_spread = config.duration("random_startup_delay"),
                .reconnect_spread = config.duration("random_reauth_delay"),
                .sign_in_grace = config.duration("auth_timeout")},
      .pace = pace_options(config),
      .wait_out_sign_ins = config.flag("auth_safemode"),
      .avoid_heartbeats = is_metered(config)};
  if (!timing.pace.sign_in_timeout) timing.sign_in_timeout = all_tries;
  // salt-minion runs out of tries for good only after its own check has found a master lost. One
  // try is Salt's default, and so no wish to stop.
  const bool salt_would_check = config.is_set("master_alive_interval") && interval > 0s;
  if (const int64_t tries = config.integer("master_tries"); tries > 1 && salt_would_check) {
    constexpr double kYear = 365 * 86400;
    const double seconds = to_seconds(all_tries) * static_cast<double>(tries);
    timing.give_up_after = from_seconds(std::min(seconds, kYear));
  }
  return timing;
}

}  // namespace

link::Options link_options(const config::Config& config, const std::vector<config::Group>& groups) {
  link::Options options{
      .sockets = socket_options(config),
      .keys = key_options(config),
      .timing = timing(config),
      .resolver = {.policy = {.prefer_ipv6 = config.flag("ipv6"),
                              .probe_interval = config.duration("master_alive_interval") *
                                                full_round_every(config),
                              .retry_dns = config.duration("retry_dns")},
                   .directory = config.paths().state_dir / "addresses"}};
  for (const config::Group& group : groups) options.groups.push_back(group_spec(group));
  return options;
}

}  // namespace holdfast
