#include "agent/daemon/trial_layer.h"

#include <algorithm>

#include "agent/doctor/doctor.h"
#include "agent/link/next_key.h"

namespace holdfast {
namespace {

// Each has a thread for every address of every master.
constexpr size_t kMostProofsAtOnce = 32;
constexpr double kLongestProofSeconds = 60;

}  // namespace

TrialLayer::TrialLayer(io::Loop& loop, const config::Config& config, OperatorTools& tools,
                       JobLayer& jobs, link::Link& link, Callbacks callbacks)
    : config_(config),
      jobs_(jobs),
      link_(link),
      callbacks_(std::move(callbacks)),
      guards_(loop, {config.paths().state_dir, config.paths().run_dir}),
      mailbox_(loop) {
  for (const bool needed : {true, false}) {
    tools.add_command(
        needed ? "trial.watch" : "trial.changed",
        [this, needed](const Value&, const control::ControlReply& reply) {
          guards_.look(needed, [this, reply](const Result<>& watched) {
            if (!watched) return reply(pass_on(watched));
            reply(Value::map({{"timeout", to_seconds(config_.duration("trial.timeout"))}}));
          });
        });
  }
  tools.add_command("trial.prove", std::bind_front(&TrialLayer::prove_for_client, this));
  tools.add_command("trial.report", std::bind_front(&TrialLayer::report, this));
  tools.add_command("trust", std::bind_front(&TrialLayer::trust, this));
  tools.add_status([this] { return status(); });
}

void TrialLayer::prove(link::Options options, Duration limit,
                       std::function<void(Result<std::string>)> done) {
  if (proofs_ >= kMostProofsAtOnce) {
    return mailbox_.post([done] { done(fail("too many new connections are being tried")); });
  }
  ++proofs_;
  mailbox_.run_off_loop(
      [options = std::move(options), limit, grains = callbacks_.autosign_grains(),
       send = mailbox_.sender(), done = std::move(done)] {
        doctor::find_any_master(options, limit, grains, [&](const Result<std::string>& found) {
          send([done, found] { done(found); });
        });
      },
      [this] { --proofs_; });
}

void TrialLayer::prove_for_client(const Value& arguments, control::ControlReply reply) {
  const double seconds = arguments["seconds"].as_double().value_or(0);
  if (!(seconds > 0 && seconds <= kLongestProofSeconds))
    return reply(fail("seconds: out of range"));
  prove(callbacks_.link_options(), from_seconds(seconds),
        [this, reply = std::move(reply)](const Result<std::string>& found) {
          if (!found) return reply(pass_on(found));
          // After an undo, the link may be waiting out a back-off.
          link_.check_now();
          reply(Value::map());
        });
}

void TrialLayer::trust(const Value& arguments, control::ControlReply reply) {
  const auto named = std::make_shared<Result<>>();
  mailbox_.run_off_loop(
      [named, keys = callbacks_.link_options().keys,
       finger = std::string(arguments["finger"].text())] {
        *named = link::name_next_key(keys, finger);
      },
      [named, reply = std::move(reply)] { reply(named->map([] { return Value(); })); });
}

void TrialLayer::report(Value trial, control::ControlReply reply) {
  const Value uid = trial["trial"];
  trial.set("id", config_.id());
  jobs_.control("spool.event",
                Value::map({{"tag", cat("holdfast/minion/", config_.id(), "/trial")},
                            {"data", std::move(trial)},
                            {"uid", uid}}),
                std::move(reply));
}

Value TrialLayer::status() const {
  Value trials = Value::list();
  for (const trial::Trial& one : guards_.trials()) trials.push(to_value(one));
  return Value::map({{"trials", std::move(trials)}});
}

}  // namespace holdfast
