#include "agent/daemon/trial_layer.h"

#include <algorithm>
#include <set>

#include "agent/config/last_good.h"
#include "agent/daemon/link_options.h"
#include "agent/doctor/doctor.h"
#include "agent/link/next_key.h"
#include "agent/operator/monitor/status.h"
#include "base/log.h"

namespace holdfast {
namespace {

// Each has a thread for every address of every master.
constexpr size_t kMostProofsAtOnce = 32;
constexpr double kLongestProofSeconds = 60;
constexpr size_t kLargestRecord = size_t{64} << 20U;

Result<Duration> limit_in(const Value& arguments) {
  const double seconds = arguments["seconds"].as_double().value_or(0);
  if (seconds > 0 && seconds <= kLongestProofSeconds) return from_seconds(seconds);
  return fail("seconds: out of range");
}

// As the config would be once holdfast.move has written Salt's files.
Result<link::Options> options_after_move(const config::Config& config, const Value& master,
                                         std::string_view finger) {
  for (const char* key : {"master", "master_type", "master_finger"}) {
    if (const config::Origin origin = config.origin(key); origin.file.ends_with(".toml")) {
      return fail(origin.describe(), " sets ", key, ", and outranks Salt's files: change it there");
    }
  }
  // With no settings to hold back, the master that asked would not get the result.
  if (config.master_function()) return fail("a function names the masters: change what it gives");
  // Or the error would blame the line of the config that names the present master.
  if (const auto name = HostPort::parse(master.text()); !name) return pass_on(name);
  const auto groups = config.groups_from(master);
  if (!groups) return pass_on(groups);
  link::Options options = link_options(config, *groups);
  options.keys.fingerprint = finger;
  return link::check_fingerprint(finger, options.keys.fingerprint_hash).map([&] {
    return options;
  });
}

}  // namespace

std::filesystem::path TrialLayer::former_state_dir(const config::Paths& paths) {
  if (path_exists(paths.state_dir / "connection")) return {};
  const Result<config::Config> last = config::find_last_good(paths);
  return last ? last->paths().state_dir : "";
}

void TrialLayer::bring_along(const std::filesystem::path& former, const config::Paths& paths) {
  if (former.empty()) return;
  const std::filesystem::path from = former / "connection";
  const std::filesystem::path to = paths.state_dir / "connection";
  Result<> copied;
  for (const std::string& name : list_directory(from).value_or(std::vector<std::string>())) {
    if (copied) copied = make_directories(to, 0700);
    if (!copied) break;
    copied = read_file(from / name, kLargestRecord).and_then([&](const std::string& bytes) {
      return replace_file(to / name, bytes, 0600);
    });
  }
  if (!copied) log::warning("a change of root_dir gets no trial: ", copied.error().message);
}

TrialLayer::TrialLayer(io::Loop& loop, const config::Config& config, Callbacks callbacks)
    : config_(config),
      callbacks_(std::move(callbacks)),
      guards_(loop, {config.paths().state_dir, config.paths().run_dir}),
      connection_(loop, config, connection_callbacks()),
      upgrade_(loop, config.paths().state_dir.string() + "-upgrade"),
      mailbox_(loop) {}

trial::ConnectionTrial::Callbacks TrialLayer::connection_callbacks() {
  return {.options_of =
              [](const config::Config& config) { return link_options(config, config.groups()); },
          .prove =
              [this](link::Options options, Duration limit, auto done) {
                prove(std::move(options), limit, [done](const Result<std::string>& found) {
                  done({found.has_value(), found ? "" : found.error().message});
                });
              },
          .owes_others = std::bind_front(&TrialLayer::owes_others, this),
          .guard_is_open =
              [this] { return !std::ranges::all_of(guards_.trials(), &trial::Trial::over); },
          .report =
              [this](const trial::Trial& trial, auto done) {
                report(to_value(trial), [this, done](const Result<Value>& stored) {
                  mailbox_.post([done, sent = stored.has_value()] { done(sent); });
                });
              },
          .on_changed = callbacks_.apply_config};
}

void TrialLayer::join(link::Link& link, JobLayer& jobs, OperatorTools& tools) {
  link_ = &link;
  jobs_ = &jobs;
  link.on_connect([this](const api::ConnectEvent&) { connection_.connected(); }).detach();
  link.on_disconnect([this](const api::DisconnectEvent& event) {
        if (monitor::is_fault(event.reason) && !event.draining) connection_.connection_lost();
      })
      .detach();
  jobs.on_at_work([this](bool any) { connection_.set_jobs_at_work(any); });
  jobs.on_local_work([this](std::optional<WallTime> since) { connection_.set_local_work(since); });
  tools.add_command("trial.skip", [this](const Value&, const control::ControlReply& reply) {
    connection_.release();
    reply(Value());
  });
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
  tools.add_command("trial.visit", std::bind_front(&TrialLayer::visit, this));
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
  const Result<Duration> limit = limit_in(arguments);
  if (!limit) return reply(pass_on(limit));
  prove(callbacks_.link_options(), *limit,
        [this, reply = std::move(reply)](const Result<std::string>& found) {
          if (!found) return reply(pass_on(found));
          // After an undo, the link may be waiting out a back-off.
          link_->check_now();
          reply(Value::map());
        });
}

// A master that does not work is an answer; only a request that never could is an error.
void TrialLayer::visit(const Value& arguments, control::ControlReply reply) {
  const Result<Duration> limit = limit_in(arguments);
  if (!limit) return reply(pass_on(limit));
  auto options = options_after_move(config_, arguments["master"], arguments["finger"].text());
  if (!options) return reply(pass_on(options));
  const double timeout = to_seconds(config_.duration("trial.timeout"));
  prove(std::move(*options), *limit,
        [timeout, reply = std::move(reply)](const Result<std::string>& found) {
          reply(found ? Value::map({{"master_key", *found}})
                      : Value::map({{"finding", found.error().message}, {"timeout", timeout}}));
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
  jobs_->control("spool.event",
                 Value::map({{"tag", cat("holdfast/minion/", config_.id(), "/trial")},
                             {"data", std::move(trial)},
                             {"uid", uid}}),
                 std::move(reply));
}

void TrialLayer::owes_others(const std::vector<link::GroupSpec>& staying,
                             std::function<void(bool)> tell) {
  std::set<std::string, std::less<>> leaving;
  for (const api::MasterStatus& master : link_->status()) {
    using enum api::MasterState;
    const bool hopeless = master.state == kWaiting || master.state == kStandby ||
                          (master.state == kConnecting && master.failed_attempts > 0);
    if (!hopeless) leaving.insert(master.name);
  }
  for (const link::GroupSpec& group : staying) {
    for (const link::MasterSpec& master : group.masters) leaving.erase(master.name);
  }
  const auto names_one = [leaving](const Value& rows) {
    return std::ranges::any_of(rows.items(), [&leaving](const Value& row) {
      return leaving.contains(row["master"].text()) || leaving.contains(row["group"].text());
    });
  };
  // The spool first: after a start, its answer comes behind the jobs that it has recovered.
  jobs_->control(
      "spool.list", {}, [this, names_one, tell = std::move(tell)](const Result<Value>& spool) {
        const bool unsent = !spool || names_one((*spool)["messages"]) || (*spool)["more"].truthy();
        jobs_->control("jobs.list", {}, [this, names_one, tell, unsent](const Result<Value>& jobs) {
          mailbox_.post(
              [tell, owes = unsent || !jobs || names_one((*jobs)["jobs"])] { tell(owes); });
        });
      });
}

Value TrialLayer::status() const {
  Value trials = Value::list();
  if (upgrade_.trial().truthy()) trials.push(upgrade_.trial());
  for (const trial::Trial& one : guards_.trials()) trials.push(to_value(one));
  const std::optional<trial::Trial> last = connection_.last_trial();
  return Value::map(
      {{"trials", std::move(trials)},
       {"trial_timeout_seconds", to_seconds(config_.duration("trial.timeout"))},
       {"connection_settings", Value::map({{"state", connection_.state()},
                                           {"trial", last ? to_value(*last) : Value()}})}});
}

}  // namespace holdfast
