// For unit tests: a Storage in a temporary directory, under a clock that the test sets.
#pragma once

#include <memory>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "agent/spool/ledger.h"
#include "agent/spool/outbox.h"
#include "agent/spool/storage.h"
#include "agent/wire/msgpack.h"
#include "base/log.h"
#include "base/testing.h"

namespace holdfast::spool {

inline Destination master_a() { return {"site", "a"}; }

inline Value published(const std::string& jid, const std::string& command = "true") {
  return Value::map({{"jid", jid}, {"fun", "cmd.run"}, {"arg", Value::list({command})}});
}

inline JobResult result_of(const std::string& jid, Value returned = "done",
                           Destination to = master_a()) {
  Value load = Value::map({{"cmd", "_return"}, {"jid", jid}, {"fun", "cmd.run"}});
  load.set("return", std::move(returned));
  return {key_of(published(jid)), new_uid(), std::move(to), std::move(load)};
}

class TestSpool {
 public:
  explicit TestSpool(std::string vfs_name = "") : vfs(std::move(vfs_name)) {
    std::ignore = log::configure({.stderr_level = log::Level::kQuiet});
  }

  void open() {
    storage.reset();
    storage = std::make_unique<Storage>(Storage::Options{.directory = directory,
                                                         .boot_id = boot,
                                                         .clock = [this] { return now; },
                                                         .vfs = vfs,
                                                         .run_directory = run_directory});
  }
  void pass(Uptime time) {
    now.uptime += time;
    now.unix_seconds += std::chrono::floor<std::chrono::seconds>(time).count();
  }
  void reboot() {
    storage.reset();
    boot += "'";
    now.uptime = std::chrono::seconds(20);
    open();
  }

  template <typename Question>
  auto ask(Question question) {
    decltype(question()) answer{};
    durable = storage->transact(sync, [&] { answer = question(); });
    return answer;
  }
  void run(const std::function<void()>& work) { durable = storage->transact(sync, work); }

  Admission accept(const std::string& jid, bool start = true,
                   std::optional<std::int64_t> first_published = std::nullopt) {
    const Job job{key_of(published(jid)), master_a(), published(jid), first_published};
    return ask([&] {
      Admission admission = ledger::accept(*storage, job);
      if (start && admission.verdict == Admission::Verdict::kNew) {
        ledger::set_state(*storage, job.key, JobState::kStarted);
      }
      return admission;
    });
  }
  void finish(const JobResult& result) {
    run([&] { ledger::finish(*storage, options, result, {result.to}); });
  }
  void add_event(const std::string& tag, const Destination& to = {"site", ""}, Value data = {}) {
    Event event{.tag = tag, .data = std::move(data)};
    const Value load = take_event_load(event);
    run([&] { outbox::add(*storage, options, {.uid = new_uid()}, load, {to}); });
  }
  outbox::Pick next(const outbox::Route& route = {master_a()}) {
    return ask([&] { return outbox::next(*storage, route, {}); });
  }
  Message next_message(const outbox::Route& route = {master_a()}) {
    return next(route).message.value_or(Message{});
  }
  void settle(std::int64_t id, outbox::Outcome outcome = outbox::Outcome::kConfirmed,
              bool copy = false) {
    run([&] { outbox::settle(*storage, options, id, copy, outcome); });
  }
  // The jids and tags in the outbox, oldest first.
  std::vector<std::string> subjects() {
    return ask([&] {
      std::vector<std::string> all;
      for (const Envelope& envelope : storage->select({}, SIZE_MAX))
        all.push_back(envelope.subject);
      return all;
    });
  }
  std::vector<UnfinishedJob> unfinished() {
    return ask([&] { return ledger::unfinished(*storage); });
  }
  [[nodiscard]] std::int64_t dropped(std::string_view reason) const {
    std::int64_t total = 0;
    for (const auto& [key, count] : storage->summary().drops) {
      if (key.second == reason) total += count.total;
    }
    return total;
  }

  TemporaryDirectory root;
  std::string directory = root / "spool";
  std::string run_directory;
  std::string vfs;
  std::string boot = "boot";
  Moment now{std::chrono::hours(1), 1'800'000'000};
  Options options{.minion_id = "web01"};
  bool sync = true;
  bool durable = false;  // Whether the last transaction was.
  std::unique_ptr<Storage> storage;
};

}  // namespace holdfast::spool
