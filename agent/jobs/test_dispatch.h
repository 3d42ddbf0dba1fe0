// For unit tests: dispatch with the real spool and runner, and stand-ins for masters and Python.
#pragma once

#include <gtest/gtest.h>

#include <csignal>

#include "agent/jobs/dispatcher.h"
#include "agent/jobs/native/runner/order.h"
#include "agent/wire/msgpack.h"
#include "base/clock.h"
#include "base/testing.h"

namespace holdfast::jobs {

// One group, "g", of the masters "a" and "b", which confirm whatever they get.
class ConfirmingMasters : public api::Masters {
 public:
  explicit ConfirmingMasters(io::Loop& loop) : loop_(loop), mailbox_(loop) {}

  void connect(const api::ConnectEvent& event) { connected_.fire(event); }

  void disconnect(const api::DisconnectEvent& event) { disconnected_.fire(event); }

  api::Handle request(api::Request request, std::function<void(api::Reply)> on_reply) override {
    const auto wanted = std::make_shared<bool>(true);
    auto answer = [this, wanted, load = std::move(request.load), on_reply = std::move(on_reply)] {
      if (!*wanted) return;
      const bool for_pillar = load["cmd"].text() == "_pillar";
      if (load["cmd"].text() == "_return" && returns_to_lose > 0) {
        --returns_to_lose;
        return on_reply(tl::unexpected(api::RequestError{api::RequestError::Kind::kInterrupted}));
      }
      received.push_back(load);
      on_reply(wire::pack(for_pillar ? pillar : Value()));
    };
    delay > 0s ? delayed_.emplace_back(loop_, answer).start(delay) : mailbox_.post(answer);
    return api::Handle([wanted] { *wanted = false; });
  }
  api::Handle hold(const std::string& /*master*/) override { return {}; }
  Result<std::string> sign(std::string_view /*message*/) override { return "signature"; }
  void sign_in_again() override {}
  [[nodiscard]] std::vector<api::GroupNames> groups() const override { return {{"g", {"a", "b"}}}; }
  [[nodiscard]] std::vector<api::MasterStatus> status() const override { return {}; }

  Value pillar = Value::map();
  Duration delay{};
  int returns_to_lose = 0;
  Value::List received;

 private:
  io::Loop& loop_;
  io::Mailbox mailbox_;
  std::deque<io::Timer> delayed_;
};

// It stands in for Python, and so does what it tells the group's state.
class Dispatch : public testing::Test, public python::Python {
 protected:
  struct Handed {
    python::Job job;
    std::function<void(Result<pid_t>)> on_forked;
  };

  Dispatch() { static_cast<void>(std::signal(SIGPIPE, SIG_IGN)); }

  // Also a restart: the state directory stays.
  void start(bool cleanly = true) {
    if (dispatcher && cleanly) dispatcher->executor().stop();
    dispatcher.reset();
    groups.reset();
    spool.reset();
    handed.clear();
    spool_options.directory = directory / "spool";
    spool = std::make_unique<spool::Spool>(loop, masters, spool_options);
    settle();  // A job that is published before the ledger begins is refused when it comes again.
    groups = std::make_unique<minion::Groups>(loop, masters, minion_options);
    dispatcher =
        std::make_unique<Dispatcher>(loop, masters, sender, *spool, *groups, *this, options);
    connect("a");
  }
  void start_fresh() {
    start();
    snapshot();
  }
  void connect(const std::string& master) {
    masters.connect({.group = "g", .master = master});
    groups->tell("g",
                 [&](minion::State& state, MonoTime now) { state.handle_connected(master, now); });
    dispatcher->connected({.group = "g", .master = master});
  }
  // Ends the refresh that is under way.
  void snapshot(Value pillar = Value::map()) {
    Value verdicts = Value::map();
    for (const char* name :
         {"test.ping", "test.echo", "cmd.run", "saltutil.kill_job", "saltutil.kill_all_jobs"}) {
      verdicts.set(name, true);
    }
    groups->tell("g", [&](minion::State& state, MonoTime now) {
      std::ignore = state.handle_python_pillar(pillar, now);
      state.handle_report({.grains = Value::map({{"os", "Debian"}}), .verdicts = verdicts}, now);
      state.handle_refresh_ended({}, now);
    });
  }
  void begin_refresh() {
    groups->tell("g", [](minion::State& state, MonoTime now) { state.handle_refresh_begun(now); });
  }

  void run(python::Job job, std::function<void(Result<pid_t>)> on_forked) override {
    handed.push_back({std::move(job), std::move(on_forked)});
  }
  void match(const std::string& /*group*/, Value /*load*/,
             std::function<void(Result<bool>)> on_answer) override {
    match_answer = std::move(on_answer);
  }
  const python::Job& await_handed(size_t count) {
    wait_for([this, count] { return handed.size() >= count; });
    return handed.at(count - 1).job;
  }
  // As a job's process does. This test's own stands in for it.
  std::optional<python::Leave> ask_leave(const python::Job& job, pid_t pid = getpid()) {
    const auto answer = std::make_shared<std::optional<python::Leave>>();
    dispatcher->executor().ask_leave(
        {job.key, job.attempt, pid, [answer](python::Leave leave) { *answer = leave; }});
    wait_for([answer] { return answer->has_value(); });
    return *answer;
  }
  void leave_word(const python::Job& job, const char* field, const Value& word) {
    leave_file(
        spool::new_uid(),
        Value::map({{"version", 1}, {"job", job.key}, {"attempt", job.attempt}, {field, word}}));
  }
  void leave_result(const python::Job& job, const Value& answer) {
    leave_word(job, "load", Value::map({{"jid", job.load["jid"]}, {"return", answer}}));
  }
  [[nodiscard]] Value reasons() const {
    const Value list = dispatcher->executor().list();
    Value found = Value::list();
    for (const Value& job : list["jobs"].items()) found.push(job["reason"]);
    return found;
  }

  void publish(const char* jid, const char* function, Value::List arguments = {},
               const Value::Map& more = {}) {
    Value load = Value::map(
        {{"jid", jid}, {"fun", function}, {"arg", std::move(arguments)}, {"tgt", "web*"}});
    for (const auto& [key, value] : more) load.set(key.text(), value);
    dispatcher->published({"g", "a", load});
  }
  void redeliver(const char* jid, const Value::Map& changes = {}) {
    const int64_t now = to_unix_seconds(wall_now());
    Value original = Value::map(
        {{"tgt", "web*"}, {"tgt_type", "glob"}, {"published", now + 60}, {"deadline", now + 3600}});
    for (const auto& [key, value] : changes) original.set(key.text(), value);
    publish(
        jid, "test.echo", {"again"},
        {{"tgt", Value::list({"db01", "web01"})}, {"tgt_type", "list"}, {"holdfast", original}});
  }

  void wait_for(const std::function<bool()>& condition) {
    ASSERT_TRUE(loop.run_until(condition, 60s));
  }
  // A round trip through the spool's thread and the loop: what was going to happen, has.
  void settle() {
    for (int round = 0; round < 4; ++round) {
      bool back = false;
      spool->unfinished([&back](const auto&) { back = true; });
      wait_for([&back] { return back; });
    }
  }
  [[nodiscard]] Value::List with(std::string_view key, std::string_view text) const {
    Value::List found = masters.received;
    std::erase_if(found, [key, text](const Value& load) { return load[key].text() != text; });
    return found;
  }
  Value awaited(std::string_view key, std::string_view text, size_t count = 1) {
    wait_for([this, key, text, count] { return with(key, text).size() >= count; });
    const Value::List found = with(key, text);
    return found.size() >= count ? found[count - 1] : Value();
  }
  Value answer_to(const char* jid) { return awaited("jid", jid)["return"]; }
  Value ack_of(const char* jid, size_t count = 1) {
    return awaited("tag", cat("salt/job/", jid, "/ack/web01"), count)["data"];
  }
  void leave_file(const std::string& name, const Value& content) {
    ASSERT_TRUE(
        replace_file(cat(directory / "results/", name, kResultSuffix), wire::pack(content), 0600));
  }

  TemporaryDirectory directory;
  Options options{.id = "web01",
                  .state_dir = directory.path(),
                  .cachedir = directory / "cache",
                  .runner = cat(program_directory(), '/', kRunnerName)};
  io::Loop loop;
  ConfirmingMasters masters{loop};
  masters::Sender sender{loop, masters, "web01"};
  minion::Options minion_options{.id = "web01", .state_dir = directory.path()};
  spool::Options spool_options{.minion_id = "web01"};
  std::deque<Handed> handed;
  std::function<void(Result<bool>)> match_answer;
  std::unique_ptr<spool::Spool> spool;
  std::unique_ptr<minion::Groups> groups;
  std::unique_ptr<Dispatcher> dispatcher;
};

}  // namespace holdfast::jobs
