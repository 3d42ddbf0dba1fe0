#include "agent/jobs/intake.h"

#include <limits>

#include "agent/jobs/load.h"
#include "agent/match/target.h"
#include "base/clock.h"
#include "base/log.h"

namespace holdfast::jobs {
namespace {

constexpr std::string_view kNotTargeted = "the job's target does not match this minion";

std::optional<int64_t> whole_seconds(const Value& time) {
  const std::optional<double> seconds = time.as_double();
  const bool sane = seconds && *seconds > -1e15 && *seconds < 1e15;
  return sane ? std::optional(static_cast<int64_t>(*seconds)) : std::nullopt;
}

match::Answer match_natively(const Value& load, const Group& group, std::string_view id) {
  const Profile& profile = group.profile();
  if (!profile.native_matching) return match::Answer::kUnknown;
  if (!group.is_fresh()) return match::is_targeted(load, {.id = id});
  return match::is_targeted(load, {.id = id,
                                   .grains = &profile.grains,
                                   .pillar = &profile.pillar,
                                   .partial_grains = !profile.collected_grains});
}

}  // namespace

Intake::Intake(const Services& services, Executor& executor)
    : services_(services), executor_(executor) {}

void Intake::take(api::Publish publish) {
  // A job that must not run twice is sent again without a `fun`, so that salt-minion ignores it.
  if (Value function = publish.load["holdfast"]["fun"]; !function.is_nil()) {
    publish.load.set("fun", std::move(function));
  }
  if (!is_job(publish.load)) {
    log::warning("dropping a publish from ", publish.master,
                 ": it lacks a target, a function, arguments or a usable jid");
    return;
  }
  Offer offer{.job = {.origin = {std::move(publish.group), std::move(publish.master)},
                      .load = std::move(publish.load)}};
  Value& load = offer.job.load;
  if (load["holdfast"].as_map() != nullptr) {
    if (match::is_targeted(load, {.id = services_.options.id}) != match::Answer::kYes) return;
    const Value original = load.take("holdfast");
    for (const char* key : {"tgt", "tgt_type", "delimiter"}) {
      if (!original[key].is_nil()) load.set(key, original[key]);
    }
    offer.redelivered = true;
    offer.deadline = whole_seconds(original["deadline"]);
    // One that does not say how old it is may be older than the ledger.
    offer.job.published = whole_seconds(original["published"]).value_or(0);
  }
  judge(std::move(offer));
}

void Intake::advance() {
  for (Offer& offer : std::exchange(undecided_, {})) judge(std::move(offer));
}

void Intake::judge(Offer offer) {
  const Group& group = services_.groups[offer.job.origin.group];
  const match::Answer targeted = match_natively(offer.job.load, group, services_.options.id);
  if (targeted == match::Answer::kYes) return admit(std::move(offer));
  if (targeted == match::Answer::kNo) return turn_down(offer, "skipped", kNotTargeted);
  if (undecided() >= services_.options.max_waiting) {
    log::warning("dropping ", describe_job(offer.job.load), ": too many jobs wait to be matched");
    return;
  }
  group.is_fresh() ? ask_python(std::move(offer)) : undecided_.push_back(std::move(offer));
}

void Intake::ask_python(Offer offer) {
  ++with_python_;
  services_.python.match(
      offer.job.origin.group, offer.job.load, [this, offer](const Result<bool>& targeted) mutable {
        --with_python_;
        if (targeted && *targeted) return admit(std::move(offer));
        if (targeted) return turn_down(offer, "skipped", kNotTargeted);
        // No return: it would come from every such minion, whether or not it was meant.
        const std::string reason =
            cat("only Salt's Python can match its target: ", targeted.error().message);
        log::warning("ignoring ", describe_job(offer.job.load), ": ", reason);
        turn_down(offer, "refused", reason);
      });
}

void Intake::turn_down(const Offer& offer, const char* state, std::string_view reason) {
  if (!offer.redelivered) return;
  // It may have run already, and then that is the news. The ledger takes nothing this old as new,
  // so offering it only looks it up.
  const spool::Job& job = offer.job;
  services_.spool.accept(
      {.key = spool::key_of(job.load), .published = std::numeric_limits<int64_t>::min()},
      [this, origin = job.origin, jid = std::string(job.load["jid"].text()),
       function = job.load["fun"], state,
       reason = std::string(reason)](const spool::Admission& admission) {
        const bool known = admission.verdict == spool::Admission::Verdict::kRepeat;
        services_.spool.acknowledge(origin, jid, function, known ? name_of(admission.state) : state,
                                    known ? "" : reason);
      });
}

void Intake::admit(Offer offer) {
  if (offer.deadline && to_unix_seconds(wall_now()) > *offer.deadline) {
    return turn_down(offer, "skipped", "the job's deadline has passed");
  }
  spool::Job& job = offer.job;
  job.key = spool::key_of(job.load);
  if (is_probe(job.load) && !offer.redelivered) return admit_probe(std::move(offer));

  auto on_admission = [this, origin = job.origin, jid = job.key.jid, function = job.load["fun"],
                       wanted = offer.redelivered ||
                                services_.options.ack_events](const spool::Admission& admission) {
    using Verdict = spool::Admission::Verdict;
    if (admission.verdict == Verdict::kRefused) {
      log::warning("refusing job ", jid, ": ", admission.reason);
      return services_.spool.acknowledge(origin, jid, function, "refused", admission.reason);
    }
    const bool repeat = admission.verdict == Verdict::kRepeat;
    if (repeat) log::info("not running job ", jid, " again: it is ", name_of(admission.state));
    const spool::JobState state = repeat ? admission.state : spool::JobState::kAccepted;
    if (wanted) services_.spool.acknowledge(origin, jid, function, name_of(state));
  };
  executor_.submit(std::move(job), std::move(on_admission));
}

void Intake::admit_probe(Offer offer) {
  spool::Job& job = offer.job;
  if (!probes_.insert(job.key).second) return;
  probe_order_.push_back(job.key);
  if (probe_order_.size() > kRememberedProbes) {
    probes_.erase(probe_order_.front());
    probe_order_.pop_front();
  }
  std::deque<Courier::Message> before;
  if (services_.options.ack_events) {
    const std::string& id = services_.options.id;
    before.emplace_back(spool::Event{
        .tag = cat("salt/job/", job.key.jid, "/ack/", id),
        .data = Value::map(
            {{"jid", job.key.jid}, {"id", id}, {"fun", job.load["fun"]}, {"state", "accepted"}}),
        .to = job.origin});
  }
  executor_.submit_probe(std::move(job), std::move(before));
}

}  // namespace holdfast::jobs
