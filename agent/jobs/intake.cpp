#include "agent/jobs/intake.h"

#include <limits>

#include "agent/jobs/match/target.h"
#include "base/clock.h"
#include "base/log.h"

namespace holdfast::jobs {
namespace {

constexpr std::string_view kNotTargeted = "the job's target does not match this minion";
// Jobs pile up before the ledger only while its disk hangs.
constexpr size_t kMostAdmittingBytes = size_t{256} << 20U;

// The acknowledgement of a job that has not run, and cannot be taken now.
std::string_view not_now(const Job& job) { return job.may_be_deferred() ? "deferred" : "refused"; }

spool::Job for_ledger(const Job& job, const Delivery& delivery) {
  using std::chrono::floor;
  spool::Job entry{.key = job.key(), .origin = job.origin(), .load = job.load()};
  const std::optional<Terms>& terms = job.terms();
  if (!terms) return entry;
  entry.terms = terms->to_value();
  entry.after = delivery.after;
  if (delivery.again) entry.published = floor<std::chrono::seconds>(terms->published).count();
  if (const std::optional<Lifetime>& lifetime = terms->lifetime) {
    const Duration heard = lifetime->end.uptime - (lifetime->deadline - lifetime->sent);
    entry.master_clock = {floor<std::chrono::milliseconds>(lifetime->sent),
                          floor<std::chrono::milliseconds>(heard)};
  }
  return entry;
}

match::Answer match_natively(const Value& load, const minion::State& group, std::string_view id) {
  const minion::Profile& profile = group.profile();
  if (!profile.native_matching) return match::Answer::kUnknown;
  if (!group.is_fresh()) return match::is_targeted(load, {.id = id});
  return match::is_targeted(
      load, {.id = id,
             .grains = &profile.grains,
             .inexact_grains = profile.inexact_grains,
             .pillar = &profile.pillar,
             .partial_grains = !profile.collected_grains,
             .partial_pillar = profile.pillar_state != minion::PillarState::kWhole});
}

bool may_ask_pillar(const Value& load) {
  const std::string target = load["tgt"].describe(std::numeric_limits<size_t>::max());
  return load["tgt_type"].text().starts_with("pillar") || target.find("I@") != std::string::npos ||
         target.find("J@") != std::string::npos || load["tgt_type"].text() == "nodegroup";
}

}  // namespace

Intake::Intake(const Services& services, Executor& executor)
    : services_(services),
      executor_(executor),
      ack_timer_(services.loop, [this] { send_late_acks(); }) {}

void Intake::take(api::Publish publish) {
  Value& load = publish.load;
  if (const std::optional<Verdict> verdict = verdict_in(load, services_.options.id)) {
    if (verdict->is_for_us) executor_.take_verdict(*verdict);
    return;
  }
  // A job that must not run twice is sent again without a `fun`, so that salt-minion ignores it.
  if (Value function = load["holdfast"]["fun"]; !function.is_nil()) {
    load.set("fun", std::move(function));
  }
  if (!is_job(load)) {
    log::warning("dropping a publish from ", publish.master,
                 ": it lacks a target, a function, arguments or a usable jid");
    return;
  }
  const std::string& id = services_.options.id;
  if (load["holdfast"].as_map() != nullptr &&
      match::is_targeted(load, {.id = id}) != match::Answer::kYes) {
    return;
  }
  Offer offer{.delivery = take_delivery(load, id, executor_.now())};
  Key key = spool::key_of(load);
  const bool is_probe = !offer.delivery.terms && is_probe_function(load["fun"].text());
  offer.job = std::make_shared<const Job>(
      std::move(key), spool::Destination{std::move(publish.group), std::move(publish.master)},
      std::move(load), is_probe, offer.delivery.terms);
  judge(std::move(offer));
}

void Intake::advance() {
  for (Offer& offer : std::exchange(undecided_, {})) {
    undecided_bytes_ -= offer.job->bytes();
    judge(std::move(offer));
  }
}

void Intake::judge(Offer offer) {
  const Job& job = *offer.job;
  const minion::State& group = services_.groups[job.origin().group];
  const match::Answer targeted = match_natively(job.load(), group, services_.options.id);
  if (targeted == match::Answer::kYes) return admit(std::move(offer));
  if (targeted == match::Answer::kNo) return turn_down(offer, "skipped", kNotTargeted);
  // No return in either case: it would come from every such minion, whether or not it was meant.
  if (group.is_fresh() && group.profile().pillar_state != minion::PillarState::kWhole &&
      may_ask_pillar(job.load())) {
    constexpr std::string_view kReason = "its target asks a pillar that failed to render";
    log::warning("ignoring ", job.describe(), ": ", kReason);
    return turn_down(offer, not_now(job), kReason);
  }
  const Limits& limits = services_.options.limits;
  if (undecided() >= limits.max_waiting || undecided_bytes_ > limits.max_waiting_bytes) {
    log::warning("dropping ", job.describe(), ": too many jobs wait to be matched");
    return;
  }
  undecided_bytes_ += job.bytes();
  group.is_fresh() ? ask_python(std::move(offer)) : undecided_.push_back(std::move(offer));
}

void Intake::ask_python(Offer offer) {
  ++with_python_;
  const JobPtr job = offer.job;
  log::debug("asking Salt's Python about the target of ", job->describe());
  services_.python.match(
      job->origin().group, job->load(), [this, offer](const Result<bool>& targeted) mutable {
        --with_python_;
        undecided_bytes_ -= offer.job->bytes();
        if (targeted && *targeted) return admit(std::move(offer));
        if (targeted) return turn_down(offer, "skipped", kNotTargeted);
        if (targeted.error().code == EAGAIN && ++offer.failed_matches < Lifecycle::kMostLaunches) {
          return judge(std::move(offer));
        }
        const std::string reason =
            cat("only Salt's Python can match its target: ", targeted.error().message);
        log::warning("ignoring ", offer.job->describe(), ": ", reason);
        turn_down(offer, not_now(*offer.job), reason);
      });
}

void Intake::turn_down(const Offer& offer, std::string_view state, std::string_view reason) {
  if (!offer.delivery.again) return;
  // It may have run already, and then that is the news. The ledger takes nothing this old as new,
  // so offering it only looks it up.
  services_.spool.accept(
      {.key = offer.job->key(), .published = std::numeric_limits<int64_t>::min()},
      [this, job = offer.job, state = std::string(state),
       reason = std::string(reason)](const spool::Admission& admission) {
        if (admission.verdict == spool::Admission::Verdict::kRepeat) {
          return acknowledge(*job, admission, true);
        }
        services_.spool.acknowledge(job->origin(), job->key().jid, job->load()["fun"], state,
                                    reason);
      });
}

void Intake::admit(Offer offer) {
  const Delivery& delivery = offer.delivery;
  if (delivery.deadline && wall_now().time_since_epoch() > *delivery.deadline) {
    return turn_down(offer, "skipped", "the job's deadline has passed");
  }
  const JobPtr job = offer.job;
  if (job->is_probe()) return admit_probe(job);
  if (delivery.behind) return acknowledge(*job, {spool::Admission::Verdict::kBehind}, false);
  if (admitting_bytes_ > kMostAdmittingBytes) {
    return acknowledge(*job, {.reason = cat(admitting_bytes_, " bytes wait for the spool's disk")},
                       true);
  }
  admitting_bytes_ += job->bytes();
  const auto hold = std::make_shared<api::Handle>(services_.masters.hold(job->origin().master));
  const bool at_once = delivery.again || services_.options.ack_events;
  spool::Job entry = for_ledger(*job, delivery);
  entry.sync = at_once && job->may_be_deferred();
  services_.spool.accept(std::move(entry), [this, job, hold, late = delivery.wants_ack,
                                            at_once](const spool::Admission& admission) {
    admitting_bytes_ -= job->bytes();
    acknowledge(*job, admission, at_once);
    if (admission.verdict != spool::Admission::Verdict::kNew) return;
    executor_.submit(job);
    if (late && !at_once) acknowledge_late(job);
  });
}

void Intake::acknowledge(const Job& job, const spool::Admission& admission, bool wanted) {
  using Verdict = spool::Admission::Verdict;
  const std::string& jid = job.key().jid;
  const Value& function = job.load()["fun"];
  if (admission.verdict == Verdict::kBehind) {
    log::info("job ", jid, " will come again in its turn: an earlier one waits on the master");
    return;
  }
  if (admission.verdict == Verdict::kRefused || admission.verdict == Verdict::kUnrecorded) {
    const std::string_view state =
        admission.verdict == Verdict::kRefused ? "refused" : not_now(job);
    log::warning("job ", jid, " is ", state, ": ", admission.reason);
    return services_.spool.acknowledge(job.origin(), jid, function, state, admission.reason);
  }
  if (admission.verdict == Verdict::kRepeat) {
    log::info("not running job ", jid, " again: it is ", name_of(admission.state));
  }
  if (job.may_be_deferred() && admission.state == spool::JobState::kAccepted) {
    // On this word the master stops sending it: not for one that is in memory alone, or has been
    // handed back since the ledger was asked.
    if (!admission.durable) return;
    if (admission.verdict == Verdict::kRepeat && !executor_.has(job.key())) return;
  }
  if (wanted) services_.spool.acknowledge(job.origin(), jid, function, name_of(admission.state));
}

void Intake::acknowledge_late(const JobPtr& job) {
  late_acks_.push_back({mono_now() + kAckDelay, job});
  if (!ack_timer_.running()) ack_timer_.start_at(late_acks_.front().due);
}

void Intake::send_late_acks() {
  for (; !late_acks_.empty() && late_acks_.front().due <= mono_now(); late_acks_.pop_front()) {
    const JobPtr job = late_acks_.front().job.lock();
    if (!job) continue;
    services_.spool.sync([this, job](bool durable) {
      acknowledge(*job, {.verdict = spool::Admission::Verdict::kNew, .durable = durable},
                  executor_.has(job->key()));
    });
  }
  if (!late_acks_.empty()) ack_timer_.start_at(late_acks_.front().due);
}

void Intake::admit_probe(JobPtr job) {
  if (!probes_.insert(job->key()).second) return;
  probe_order_.push_back(job->key());
  if (probe_order_.size() > kRememberedProbes) {
    probes_.erase(probe_order_.front());
    probe_order_.pop_front();
  }
  std::deque<masters::Sender::Message> before;
  if (services_.options.ack_events) {
    before.emplace_back(services_.spool.acknowledgement(job->origin(), job->key().jid,
                                                        job->load()["fun"], "accepted"));
  }
  executor_.submit(std::move(job), std::move(before));
}

}  // namespace holdfast::jobs
