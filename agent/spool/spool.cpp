#include "agent/spool/spool.h"

#include <malloc.h>
#include <unistd.h>

#include <algorithm>
#include <limits>
#include <utility>

#include "agent/spool/disk_thread.h"
#include "agent/spool/inspect.h"
#include "agent/spool/ledger.h"
#include "agent/spool/offline_events.h"
#include "agent/spool/outbox.h"
#include "agent/spool/uploader.h"
#include "agent/wire/crypto.h"
#include "base/io/mailbox.h"

namespace holdfast::spool {
namespace {

using Sync = DiskThread::Sync;

// Once this many calls wait for the disk, events are dropped and jobs refused.
constexpr std::size_t kMostWaitingCalls = 50'000;
constexpr std::size_t kOfflineEventsAtOnce = 64;
constexpr Uptime kRecoveryInterval = std::chrono::seconds(2);
constexpr Uptime kDropReportInterval = std::chrono::seconds(10);
// Memory that so many bytes have passed through is worth giving back to the system.
constexpr std::int64_t kBytesBeforeTidying = std::int64_t{1} << 20;
constexpr Duration kTidyDelay = 1s;

std::uint64_t random_seed() {
  return std::hash<std::string>()(wire::random_bytes(sizeof(std::uint64_t)));
}

}  // namespace

class Spool::Impl {
 public:
  Impl(io::Loop& loop, api::Masters& all_masters, Options initial)
      : masters(all_masters),
        options(std::move(initial)),
        mailbox(loop),
        disk(loop, options,
             {[this](Figures figures) { committed(std::move(figures)); }, [this] { carry_on(); }}),
        uploader(loop, masters, disk, options, random_seed()),
        upkeep_(loop, [this] { disk.run(Sync::kNotNeeded, [](Storage&, const Options&) {}); }),
        tidy_(loop, [] { malloc_trim(0); }),
        on_connect_(masters.on_connect([this](const api::ConnectEvent& event) {
          uploader.connected(event);
          carry_on();
        })),
        on_disconnect_(masters.on_disconnect(
            [this](const api::DisconnectEvent& event) { uploader.disconnected(event); })) {
    collect_offline_events();
  }

  // Until there are groups, as with `master_type: func`, the empty one stands for the first to
  // come.
  [[nodiscard]] std::vector<Destination> destinations(const Destination& to) const {
    std::vector<Destination> found;
    for (const api::GroupNames& group : masters.groups()) {
      if (!to.group.empty()) break;
      if (to.master.empty() || std::ranges::find(group.masters, to.master) != group.masters.end()) {
        found.push_back({group.name, to.master});
      }
    }
    if (found.empty()) found.push_back(to);
    return found;
  }

  // Runs `work`, which adds messages of `chain` for `to`, and then sends them.
  void add(const std::vector<Destination>& to, const std::string& chain, DiskThread::Work work,
           Stored done) {
    // The caller may let go of a draining master in its callback, before the uploader has its turn.
    const std::string& master = to.front().master;
    auto hold =
        std::make_shared<api::Handle>(master.empty() ? api::Handle() : masters.hold(master));
    disk.run(Sync::kNeeded, std::move(work),
             [this, to, chain, hold = std::move(hold), done = std::move(done)](bool durable) {
               for (const Destination& one : to) uploader.added(one, chain);
               holds_.push_back(std::move(*hold));
               if (done) done(durable);
             });
  }

  // `unix_seconds` is when it was made, or zero for now.
  void add_event(Event event, std::int64_t unix_seconds, Stored done) {
    const bool may_repeat = !event.uid.empty();
    Envelope model{.uid = may_repeat ? event.uid : new_uid(),
                   .created = {.unix_seconds = unix_seconds}};
    model.chain = event.jid.empty() ? model.uid : event.jid;
    const std::vector<Destination> to = destinations(event.to);
    add(
        to, model.chain,
        [model, may_repeat, to, load = take_event_load(event)](Storage& storage,
                                                               const Options& limits) {
          if (may_repeat && !ledger::take_in(storage, model.uid)) return;
          outbox::add(storage, limits, model, load, to);
        },
        std::move(done));
  }

  void drop_unqueued(const Event& event) {
    for (const Destination& to : destinations(event.to)) ++unqueued_[to];
  }

  void collect_offline_events() {
    disk.ask(
        Sync::kNotNeeded,
        [](Storage&, const Options& where) {
          return offline_events::read(where.directory, kOfflineEventsAtOnce);
        },
        [this](std::vector<offline_events::StoredEvent> found, bool) {
          for (offline_events::StoredEvent& stored : found) {
            const bool last = &stored == &found.back();
            take_offline_event(std::move(stored), last);
          }
        });
  }

  [[nodiscard]] Status status() const {
    Status status = figures_.status;
    status.delivered = uploader.delivered();
    if (figures_.oldest) status.oldest_age = moment_now().uptime - *figures_.oldest;
    return status;
  }

  [[nodiscard]] bool is_durable() const { return figures_.status.durable; }
  [[nodiscard]] std::int64_t bytes() const { return figures_.status.bytes; }

  api::Masters& masters;
  Options options;
  io::Mailbox mailbox;
  DiskThread disk;
  Uploader uploader;

 private:
  // The file goes only once its event is on disk. Read again, it meets its receipt.
  void take_offline_event(offline_events::StoredEvent stored, bool last) {
    add_event(std::move(stored.event), stored.unix_seconds,
              [this, last, path = std::move(stored.path)](bool durable) {
                if (!durable) return;
                disk.ask(
                    Sync::kNotNeeded,
                    [path](Storage&, const Options&) { return unlink(path.c_str()) == 0; },
                    [this, last](bool removed, bool) {
                      if (last && removed) collect_offline_events();
                    });
              });
  }

  void committed(Figures figures) {
    if (figures.status.durable && !figures_.status.durable) collect_offline_events();
    bytes_since_tidying_ += std::abs(figures.status.bytes - figures_.status.bytes);
    if (bytes_since_tidying_ >= kBytesBeforeTidying) {
      bytes_since_tidying_ = 0;
      tidy_.start(kTidyDelay);
    }
    figures_ = std::move(figures);
    uploader.update(figures_.status.backlogs);
  }

  void carry_on() {
    uploader.pump();
    holds_.clear();
    count_unqueued();
    plan_upkeep(report_drops());
  }

  void count_unqueued() {
    if (unqueued_.empty()) return;
    disk.run(Sync::kNotNeeded, [counts = std::exchange(unqueued_, {})](Storage& storage,
                                                                       const Options&) {
      for (const auto& [to, count] : counts) {
        const Envelope model{.to = to, .subject = "(it came faster than the disk takes them)"};
        for (int each = 0; each < count; ++each) storage.count_drop(model, drop_reason::kFull);
      }
    });
  }

  // Reports wait for a master, so that a long outage ends in one. Returns when more are due.
  std::optional<Uptime> report_drops() {
    const Uptime now = moment_now().uptime;
    const bool may_report = now >= next_report_;
    for (const std::string& group : figures_.groups_with_unreported_drops) {
      if (!uploader.reaches(group)) continue;
      if (!may_report) return next_report_;
      next_report_ = now + kDropReportInterval;
      const std::vector<Destination> to = destinations({.group = group});
      add(to, "",
          [group, to](Storage& storage, const Options& limits) {
            outbox::report_drops(storage, limits, group, to);
          },
          {});
    }
    return std::nullopt;
  }

  // An empty spool on a working disk sets no timer.
  void plan_upkeep(std::optional<Uptime> due) {
    const Uptime now = moment_now().uptime;
    const auto no_later_than = [&due](Uptime time) { due = std::min(due.value_or(time), time); };
    if (figures_.oldest) no_later_than(*figures_.oldest + options.max_age);
    if (!figures_.status.durable) no_later_than(now + kRecoveryInterval);
    if (due) {
      upkeep_.start(std::max(*due - now, Uptime(10)));
    } else {
      upkeep_.stop();
    }
  }

  Figures figures_;
  std::vector<api::Handle> holds_;
  std::map<Destination, int> unqueued_;
  Uptime next_report_{0};
  std::int64_t bytes_since_tidying_ = 0;
  io::Timer upkeep_;
  io::Timer tidy_;
  api::Handle on_connect_;
  api::Handle on_disconnect_;
};

Spool::Spool(io::Loop& loop, api::Masters& masters, Options options)
    : impl_(std::make_unique<Impl>(loop, masters, std::move(options))) {}

Spool::~Spool() = default;

std::function<bool(Duration)> Spool::close() { return impl_->disk.close(); }

void Spool::reconfigure(Options options) {
  options.directory = impl_->options.directory;
  options.minion_id = impl_->options.minion_id;
  impl_->options = options;
  impl_->disk.reconfigure(std::move(options));
}

void Spool::accept(Job job, std::function<void(Admission)> done) {
  if (impl_->disk.waiting() >= kMostWaitingCalls) {
    const Admission refusal{.reason = cat(kMostWaitingCalls, " changes wait for the spool's disk")};
    if (done) impl_->mailbox.post([refusal, done = std::move(done)] { done(refusal); });
    return;
  }
  const Sync sync = job.sync ? Sync::kNeeded : Sync::kNotNeeded;
  impl_->disk.ask(
      sync,
      [job = std::move(job)](Storage& storage, const Options&) {
        return ledger::accept(storage, job);
      },
      [done = std::move(done)](Admission admission, bool durable) {
        admission.durable = durable;
        if (done) done(std::move(admission));
      });
}

void Spool::set_state(JobKey key, JobState state, Value process, Stored done) {
  HOLDFAST_CHECK(state <= JobState::kParked);
  impl_->disk.run(
      Sync::kNeeded,
      [key = std::move(key), state, process = std::move(process)](
          Storage& storage, const Options&) { ledger::set_state(storage, key, state, process); },
      std::move(done));
}

void Spool::start_once(JobKey key, Value process, std::function<void(bool)> done) {
  impl_->disk.ask(
      Sync::kNeeded,
      [key = std::move(key), process = std::move(process)](Storage& storage, const Options&) {
        if (storage.would_start_again(key)) return false;
        ledger::set_state(storage, key, JobState::kStarted, process);
        return true;
      },
      [done = std::move(done)](bool started, bool) { done(started); });
}

void Spool::end_unrun(JobKey key, JobState state, Event acknowledgement) {
  HOLDFAST_CHECK(state == JobState::kDeferred || state == JobState::kExpired);
  const Envelope model{.uid = new_uid(), .chain = key.jid};
  const std::vector<Destination> to = impl_->destinations(acknowledgement.to);
  impl_->add(to, model.chain,
             [key = std::move(key), state, model, to, load = take_event_load(acknowledgement)](
                 Storage& storage, const Options& options) {
               if (ledger::end_unrun(storage, options, key, state)) {
                 outbox::add(storage, options, model, load, to);
               }
             },
             {});
}

void Spool::sync(Stored done) {
  impl_->disk.run(
      Sync::kNeeded, [](Storage&, const Options&) {}, std::move(done));
}

void Spool::finish(JobResult result, Stored done) {
  if (result.uid.empty()) result.uid = new_uid();
  if (result.load.is_map()) result.load.set("cmd", "_return");
  const std::vector<Destination> to = impl_->destinations(result.to);
  const std::string chain = outbox::chain_of(result);
  impl_->add(
      to, chain,
      [result = std::move(result), to](Storage& storage, const Options& options) {
        ledger::finish(storage, options, result, to);
      },
      std::move(done));
}

void Spool::unfinished(std::function<void(std::vector<UnfinishedJob>)> done) {
  impl_->disk.ask(
      Sync::kNotNeeded,
      [](Storage& storage, const Options&) { return ledger::unfinished(storage); },
      [done = std::move(done)](std::vector<UnfinishedJob> jobs, bool) {
        if (done) done(std::move(jobs));
      });
}

void Spool::send_event(Event event, Stored done) {
  if (impl_->disk.waiting() < kMostWaitingCalls) {
    impl_->add_event(std::move(event), 0, std::move(done));
    return;
  }
  impl_->drop_unqueued(event);
  if (done) impl_->mailbox.post([done = std::move(done)] { done(false); });
}

Event Spool::acknowledgement(const Destination& origin, const std::string& jid, const Value& fun,
                             std::string_view state, std::string_view reason) const {
  const std::string& id = impl_->options.minion_id;
  Value data = Value::map({{"jid", jid}, {"id", id}, {"fun", fun}, {"state", state}});
  if (!reason.empty()) data.set("reason", reason);
  return {
      .tag = cat("salt/job/", jid, "/ack/", id), .data = std::move(data), .to = origin, .jid = jid};
}

void Spool::acknowledge(const Destination& origin, const std::string& jid, const Value& fun,
                        std::string_view state, std::string_view reason) {
  send_event(acknowledgement(origin, jid, fun, state, reason));
}

std::size_t Spool::room() const {
  if (!impl_->uploader.is_sending()) return std::numeric_limits<std::size_t>::max();
  const std::int64_t limit = impl_->is_durable()
                                 ? impl_->options.max_bytes
                                 : std::min(impl_->options.max_bytes, outbox::kMaxUnsavedBytes);
  // The rest is left to small messages, which never wait.
  return static_cast<std::size_t>(std::max<std::int64_t>(0, limit / 4 * 3 - impl_->bytes()));
}

Status Spool::status() const { return impl_->status(); }

void Spool::control(std::string_view command, const Value& arguments,
                    std::function<void(Result<Value>)> reply) {
  const auto on_disk = [&](Sync sync, Result<Value> (*question)(Storage&, const Value&)) {
    impl_->disk.ask(
        sync,
        [question, arguments](Storage& storage, const Options&) {
          return question(storage, arguments);
        },
        [reply](Result<Value> answer, bool) { reply(std::move(answer)); });
  };
  const auto at_once = [&](Result<Value> answer) {
    impl_->mailbox.post([reply, answer = std::move(answer)] { reply(answer); });
  };
  if (command == "spool.list") {
    on_disk(Sync::kNotNeeded, &inspect::list);
  } else if (command == "spool.show") {
    on_disk(Sync::kNotNeeded, &inspect::show);
  } else if (command == "spool.drop") {
    on_disk(Sync::kNeeded, &inspect::drop);
  } else if (command == "spool.collect") {
    impl_->collect_offline_events();
    at_once(Value::map());
  } else if (command == "spool.event") {
    Event event{.tag = std::string(arguments["tag"].text()),
                .data = arguments["data"],
                .uid = std::string(arguments["uid"].text())};
    if (const Result<> valid = offline_events::check(event); !valid) {
      at_once(pass_on(valid));
      return;
    }
    impl_->add_event(std::move(event), 0, [reply](bool durable) {
      reply(Value::map({{"durable", durable}}));
    });
  } else {
    at_once(fail("unknown request ", printable(command)));
  }
}

}  // namespace holdfast::spool
