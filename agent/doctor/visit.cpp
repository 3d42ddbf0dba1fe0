#include "agent/doctor/visit.h"

#include <array>

#include "agent/link/path.h"
#include "base/clock.h"

namespace holdfast::doctor {
namespace {

using Stage = link::Path::Stage;

constexpr uint16_t kUsualPublishPort = 4505;

bool is_fault_of_connecting(Reason reason) {
  return (reason >= Reason::kNoSourceAddress && reason <= Reason::kConnectTimeout) ||
         reason == Reason::kProxyFailed;
}

bool is_fault_of_speech(Reason reason) {
  return reason == Reason::kHandshakeFailed || reason == Reason::kTlsFailed ||
         reason == Reason::kProtocolError;
}

// Only a Salt master gives these answers.
bool is_answer_to_sign_in(Reason reason) {
  return reason >= Reason::kSignInFailed && reason <= Reason::kMasterKeyMismatch;
}

struct Attempt {
  Attempt(const link::Options& options, const link::MasterSpec& master, const IpAddress& address,
          const Errand& of)
      : errand(of),
        context(loop, options, 0),
        path(context, master.name, {.host = master.host, .port = master.port}, serials, pace,
             {.on_change = [](link::Path&) {}, .on_job = [](const Value&) {}}) {
    context.autosign_grains = [this] { return errand.autosign_grains; };
    path.follow(resolver::Name(loop, address.to_string(), {}, [] {}));
  }

  bool dial() { return reach(Stage::kAnswered); }
  bool sign_in() {
    path.sign_in();
    return reach(Stage::kUp);
  }
  // Every step of the link has a time limit of its own; this one only backs them up.
  bool wait(const std::function<bool()>& done) {
    const link::Timing& timing = context.timing;
    return loop.run_until(
        done, errand.at_most(3 * (timing.connect_timeout() + timing.sign_in_timeout.value_or(0s))));
  }

  bool reach(Stage stage) {
    if (!wait([&] { return path.stage() >= stage; })) path.close(lateness());
    return path.stage() != Stage::kFailed;
  }

  [[nodiscard]] Fault lateness() const {
    if (const auto address = path.address(); address && path.stage() == Stage::kDialing) {
      return {Reason::kConnectTimeout, cat("no answer in time from ", address->to_string())};
    }
    if (const auto port = path.publish_port(); port && !path.subscribed()) {
      return {Reason::kPublishUnreachable, cat("no answer in time on the publish port, ", *port)};
    }
    return {Reason::kSilent, "the master did not answer in time"};
  }

  const Errand& errand;
  io::Loop loop;
  link::Context context;
  wire::SerialWindow serials;
  // A diagnosis waits no longer than it was told to.
  failover::Pace pace{failover::PaceOptions::none()};
  link::Path path;
};

class Visit {
 public:
  Visit(const link::Options& options, const link::MasterSpec& master, const IpAddress& address,
        const Errand& errand)
      : options_(options),
        master_(master),
        address_(address),
        attempt_(options, master, address, errand) {}

  Findings run() && {
    const bool up = attempt_.dial() && attempt_.sign_in();
    if (!up) findings_.verdict = verdict_for(attempt_.path.fault());
    const Reason reason = up ? Reason::kStartup : attempt_.path.fault().reason;
    if (const wire::Credentials* credentials = attempt_.path.credentials()) {
      if (up && attempt_.errand.on_working) attempt_.errand.on_working(credentials->master_pem);
      note_handshake();
      note("key", Outcome::kOk, "accepted");
      note("master_key", Outcome::kOk, describe_master_key(*credentials));
      after_sign_in(up, reason);
    } else {
      before_sign_in(reason);
      if (!attempt_.errand.hurried()) knock_at_publish_port();
    }
    return std::move(findings_);
  }

 private:
  void note(std::string check, Outcome outcome, std::string text) {
    findings_.steps.push_back({std::move(check), address_.to_string(), outcome, std::move(text)});
  }
  void note_failure(std::string check) {
    note(std::move(check), Outcome::kFailed, findings_.verdict.value_or(Verdict()).detail);
  }
  [[nodiscard]] link::Peer peer_at(uint16_t port) const {
    return {master_.host,
            {address_, port},
            attempt_.path.transport().value_or(wire::Transport::kZeromq),
            options_.sockets.proxy.has_value()};
  }
  void note_request_port() {
    const std::optional<link::ProxyOptions>& proxy = options_.sockets.proxy;
    note("request_port", Outcome::kOk,
         cat(master_.port, " is open", proxy ? cat(" through the proxy ", proxy->name()) : ""));
  }
  void note_handshake() {
    note_request_port();
    note("handshake", Outcome::kOk,
         cat(name_of(peer_at(master_.port).transport), options_.sockets.tls ? " with TLS" : "",
             options_.sockets.transport ? "" : ", detected"));
  }

  void before_sign_in(Reason reason) {
    if (is_fault_of_connecting(reason)) return note_failure("request_port");
    // TCP has no handshake, so there only an answer shows that a master is speaking.
    const bool mute =
        attempt_.path.transport() == wire::Transport::kTcp && reason == Reason::kClosed;
    if (is_fault_of_speech(reason) || mute) {
      note_request_port();
      try_other_transport(reason);
      return note_failure("handshake");
    }
    note_handshake();
    note_failure(reason == Reason::kMasterKeyMismatch ? "master_key" : "key");
  }

  void try_other_transport(Reason reason) {
    const std::optional<wire::Transport> ours = options_.sockets.transport;
    if (!ours) return;
    link::Options other = options_;
    other.sockets.transport.reset();
    if (reason == Reason::kTlsFailed) other.sockets.tls.reset();
    Attempt second(other, master_, address_, attempt_.errand);
    const wire::Transport theirs = second.dial() ? second.path.transport().value_or(*ours) : *ours;
    if (theirs == *ours) return;
    if (theirs == wire::Transport::kTcp && !second.sign_in() &&
        second.path.credentials() == nullptr && !is_answer_to_sign_in(second.path.fault().reason)) {
      return;
    }
    findings_.verdict = {
        "wrong_transport",
        cat("the master speaks ", name_of(theirs), ", and this minion ", name_of(*ours)),
        cat("Set `transport: ", name_of(theirs), "` on this minion")};
  }

  // The master names its publish port only to a minion that it has signed in.
  void knock_at_publish_port() {
    const uint16_t port = options_.sockets.publish_port.value_or(kUsualPublishPort);
    bool done = false;
    const link::PortCheck check(attempt_.context, peer_at(port), link::PortCheck::Of::kAnyPort,
                                [&](const std::optional<Fault>& fault) {
                                  done = true;
                                  note("publish_port", fault ? Outcome::kWarning : Outcome::kOk,
                                       fault ? verdict_for(*fault).detail : cat(port, " is open"));
                                });
    attempt_.wait([&] { return done; });
  }

  [[nodiscard]] std::string describe_master_key(const wire::Credentials& credentials) const {
    const auto trust = attempt_.context.keys.load_trust();
    const bool pinned = trust && trust->pinned == credentials.master_key;
    const std::string& hash = options_.keys.fingerprint_hash;
    return cat(pinned ? "the pinned one" : "not pinned yet", ": ",
               wire::fingerprints_in_words(credentials.master_pem, hash));
  }

  void after_sign_in(bool up, Reason reason) {
    if (reason == Reason::kPublishUnreachable || reason == Reason::kProxyFailed ||
        is_fault_of_speech(reason)) {
      return note_failure("publish_port");
    }
    if (!up) {
      const bool skewed =
          reason == Reason::kRequestsRefused && !attempt_.errand.hurried() && find_clock_skew();
      return note_failure(skewed ? "clock" : "request");
    }
    note("publish_port", Outcome::kOk,
         cat(attempt_.path.publish_port().value_or(0), " is open, and subscribed to"));
    note("request", Outcome::kOk, "a worker answered");
    note("clock", Outcome::kOk, "the master accepts this machine's time");
  }

  // No reply carries the master's time. But if it refuses a request dated now and takes the same
  // one dated later, this clock is behind.
  bool find_clock_skew() {
    constexpr auto kLeads =
        std::to_array<std::pair<Duration, std::string_view>>({{1min, "up to a minute"},
                                                              {1h, "up to an hour"},
                                                              {24h, "up to a day"},
                                                              {366 * 24h, "up to a year"},
                                                              {100 * 366 * 24h, "over a year"}});
    for (const auto& [lead, words] : kLeads) {
      if (!accepts_request_dated(wall_now() + lead)) continue;
      findings_.verdict = {"clock_skew",
                           cat("this machine's clock is further behind the master's than its "
                               "request_server_ttl allows, by ",
                               words),
                           cat(kClockRemedy)};
      return true;
    }
    return false;
  }

  bool accepts_request_dated(WallTime time) {
    const wire::Credentials& credentials = *attempt_.path.credentials();
    const wire::Identity& identity = *attempt_.path.session()->identity();
    Value load = Value::map({{"cmd", "_mine_get"}});
    wire::SealedRequest sealed =
        wire::seal_request(load, identity, credentials.session, time, false);
    std::optional<bool> accepted;
    const auto on_message = [&](const Result<Value>& reply) {
      accepted = reply && wire::open_reply(*reply, sealed.nonce, identity, credentials.session,
                                           credentials.master_key);
    };
    link::Connection connection(attempt_.context, peer_at(master_.port), wire::Channel::kRequest,
                                {.on_message = on_message, .on_end = [&](const Fault&) {
                                   accepted = accepted.value_or(false);
                                 }});
    connection.send(std::move(sealed.envelope));
    attempt_.loop.run_until([&] { return accepted.has_value(); },
                            options_.timing.sign_in_timeout.value_or(0s));
    return accepted.value_or(false);
  }

  const link::Options& options_;
  const link::MasterSpec& master_;
  IpAddress address_;
  Attempt attempt_;
  Findings findings_;
};

}  // namespace

Findings visit(const link::Options& options, const link::MasterSpec& master,
               const IpAddress& address, const Errand& errand) {
  return Visit(options, master, address, errand).run();
}

}  // namespace holdfast::doctor
