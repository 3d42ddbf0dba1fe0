// All connections to one master at one address, from the dial to the end.
//
//   dialing -> answered -> signing in -> proving -> up -> retiring -> draining
//
// It waits at "answered" for sign_in(). It is up once the subscription is live and a worker has
// answered a sealed request. A retiring path takes in its last publishes; a draining one only
// carries requests. Any stage can end in "failed", after which the path does nothing.
#pragma once

#include <functional>
#include <memory>

#include "agent/link/dial.h"
#include "agent/link/publishes.h"
#include "agent/link/subscription.h"
#include "failover/broker_watch.h"
#include "failover/paced_watch.h"
#include "failover/publish_count.h"

namespace holdfast::link {

class Path {
 public:
  enum class Stage {
    kDialing,
    kAnswered,
    kSigningIn,
    kProving,
    kUp,
    kRetiring,
    kDraining,
    kFailed
  };

  // A callback may call close(), but must leave destroying the path to a later turn.
  struct Callbacks {
    // The stage, overdue(), suspect(), crowded() or outdated() has changed by itself.
    std::function<void(Path&)> on_change;
    std::function<void(Value load)> on_job;
    std::function<void(api::Drops)> on_drop{};
  };

  // `serials` and `pace` are shared by all paths to this master.
  Path(Context& context, std::string master, DialPlan plan, wire::SerialWindow& serials,
       failover::Pace& pace, Callbacks callbacks);
  Path(const Path&) = delete;
  Path& operator=(const Path&) = delete;

  // Call it at the start, and whenever the name changes while dialing.
  void follow(const resolver::Name& name);
  void sign_in();
  // Lets jobs through.
  void open();
  void retire();
  // Ends it without a callback; its requests fail.
  void close(Fault fault);
  void check_now();
  void apply_timing();
  // The pace has changed.
  void apply_pace();

  [[nodiscard]] Stage stage() const { return stage_; }
  [[nodiscard]] bool subscribed() const { return subscribed_; }
  [[nodiscard]] bool overdue() const { return overdue_; }
  [[nodiscard]] bool suspect() const { return suspect_; }
  [[nodiscard]] bool crowded() const { return crowded_; }
  // It would now be made in another way.
  [[nodiscard]] bool outdated() const;
  [[nodiscard]] bool quiet() const { return peer_ && peer_->is_quiet(); }
  // The master has left our sign-in, or its proof, unanswered for unusually long.
  [[nodiscard]] bool kept_waiting() const;
  [[nodiscard]] Duration probe_interval() const { return watch_.interval(); }
  [[nodiscard]] const Fault& fault() const { return fault_; }
  // The request port in use, or the one last tried.
  [[nodiscard]] std::optional<Endpoint> address() const;
  // Unknown until the master has answered.
  [[nodiscard]] std::optional<wire::Transport> transport() const;
  [[nodiscard]] std::optional<uint16_t> publish_port() const;
  [[nodiscard]] std::optional<Duration> round_trip() const { return watch_.health().round_trip(); }
  [[nodiscard]] MonoTime last_well() const { return watch_.health().last_well(); }
  // Null until the master has answered.
  [[nodiscard]] Session* session() { return session_ ? &*session_ : nullptr; }
  [[nodiscard]] const wire::Credentials* credentials() const;
  // Null until it has signed in.
  [[nodiscard]] Subscription* subscription() { return subscription_ ? &*subscription_ : nullptr; }
  // No request and no publish is waiting.
  [[nodiscard]] bool idle() const;

 private:
  void dialed(Dial::Outcome outcome);
  [[nodiscard]] Session::Plan plan_sign_in(Duration pause, bool new_key);
  void signed_in();
  void subscribe();
  void probe_workers(Duration timeout, bool proof);
  void echo_off_workers(Duration timeout);
  void count_publishes(Duration timeout);
  [[nodiscard]] bool may_be_deaf() const;
  void watch_crowd(MonoTime now);
  void prove();
  void heard(failover::Lanes lanes);
  void received(failover::Lanes lanes, const failover::Traffic& traffic);
  void heard_from_a_worker();
  void watch_workers(MonoTime now);
  void tick();
  void settle();
  void enter(Stage stage);
  void fail(Fault fault);
  [[nodiscard]] failover::Lanes lanes() const;
  [[nodiscard]] failover::Lanes costly_lanes() const;
  [[nodiscard]] MonoTime next_deadline() const;
  [[nodiscard]] Fault silence() const;

  Context& context_;
  std::string master_;
  wire::SerialWindow& serials_;
  failover::Pace& pace_;
  Callbacks callbacks_;
  Stage stage_ = Stage::kDialing;
  Fault fault_;
  std::optional<Peer> peer_;

  std::optional<Dial> dial_;
  std::optional<RequestPool> pool_;
  std::optional<Session> session_;
  std::optional<Publishes> publishes_;
  std::optional<Subscription> subscription_;
  bool subscribed_ = false;
  bool proof_asked_ = false;
  bool worker_answered_ = false;
  unsigned worker_probes_ = 0;

  failover::PacedWatch watch_;
  // Only while it is up, and only if a broker stands in between.
  std::optional<failover::BrokerWatch> broker_;
  failover::PublishCount published_;
  bool overdue_ = false;
  bool suspect_ = false;
  bool crowded_ = false;
  bool said_waiting_ = false;
  bool flow_probed_ = false;
  io::Timer timer_;
};

}  // namespace holdfast::link
