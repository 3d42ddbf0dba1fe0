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

std::optional<int64_t> whole_seconds(const Value& time) {
  const std::optional<double> seconds = time.as_double();
  const bool sane = seconds && *seconds > -1e15 && *seconds < 1e15;
  return sane ? std::optional(static_cast<int64_t>(*seconds)) : std::nullopt;
}

match::Answer match_natively(const Value& load, const minion::State& group, std::string_view id) {
  const minion::Profile& profile = group.profile();
  if (!profile.native_matching) return match::Answer::kUnknown;
  if (!group.is_fresh()) return match::is_targeted(load, {.id = id});
  return match::is_targeted(
      load, {.id = id,
             .grains = &profile.grains,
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
    : services_(services), executor_(executor) {}

void Intake::take(api::Publish publish) {
  Value& load = publish.load;
  // A job that must not run twice is sent again without a `fun`, so that salt-minion ignores it.
  if (Value function = load["holdfast"]["fun"]; !function.is_nil()) {
    load.set("fun", std::move(function));
  }
  if (!is_job(load)) {
    log::warning("dropping a publish from ", publish.master,
                 ": it lacks a target, a function, arguments or a usable jid");
    return;
  }
  Offer offer;
  if (load["holdfast"].as_map() != nullptr) {
    if (match::is_targeted(load, {.id = services_.options.id}) != match::Answer::kYes) return;
    const Value original = load.take("holdfast");
    for (const char* key : {"tgt", "tgt_type", "delimiter"}) {
      if (!original[key].is_nil()) load.set(key, original[key]);
    }
    offer.deadline = whole_seconds(original["deadline"]);
    // One that does not say how old it is may be older than the ledger.
    offer.published = whole_seconds(original["published"]).value_or(0);
  }
  Key key = spool::key_of(load);
  const bool is_probe = !offer.published && is_probe_function(load["fun"].text());
  offer.job = std::make_shared<const Job>(
      std::move(key), spool::Destination{std::move(publish.group), std::move(publish.master)},
      std::move(load), is_probe);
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
    return turn_down(offer, "refused", kReason);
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
        turn_down(offer, "refused", reason);
      });
}

void Intake::turn_down(const Offer& offer, const char* state, std::string_view reason) {
  if (!offer.published) return;
  // It may have run already, and then that is the news. The ledger takes nothing this old as new,
  // so offering it only looks it up.
  services_.spool.accept(
      {.key = offer.job->key(), .published = std::numeric_limits<int64_t>::min()},
      [this, job = offer.job, state,
       reason = std::string(reason)](const spool::Admission& admission) {
        const bool known = admission.verdict == spool::Admission::Verdict::kRepeat;
        services_.spool.acknowledge(job->origin(), job->key().jid, job->load()["fun"],
                                    known ? name_of(admission.state) : state, known ? "" : reason);
      });
}

void Intake::admit(Offer offer) {
  if (offer.deadline && to_unix_seconds(wall_now()) > *offer.deadline) {
    return turn_down(offer, "skipped", "the job's deadline has passed");
  }
  const JobPtr job = offer.job;
  if (job->is_probe()) return admit_probe(job);
  if (admitting_bytes_ > kMostAdmittingBytes) {
    return acknowledge(*job, {.reason = cat(admitting_bytes_, " bytes wait for the spool's disk")},
                       true);
  }
  admitting_bytes_ += job->bytes();
  const auto hold = std::make_shared<api::Handle>(services_.masters.hold(job->origin().master));
  services_.spool.accept(
      {.key = job->key(),
       .origin = job->origin(),
       .load = job->load(),
       .published = offer.published},
      [this, job, hold, wanted = offer.published || services_.options.ack_events](
          const spool::Admission& admission) {
        admitting_bytes_ -= job->bytes();
        acknowledge(*job, admission, wanted);
        if (admission.verdict == spool::Admission::Verdict::kNew) {
          executor_.submit(job);
        }
      });
}

void Intake::acknowledge(const Job& job, const spool::Admission& admission, bool wanted) {
  using Verdict = spool::Admission::Verdict;
  const std::string& jid = job.key().jid;
  const Value& function = job.load()["fun"];
  if (admission.verdict == Verdict::kRefused) {
    log::warning("refusing job ", jid, ": ", admission.reason);
    return services_.spool.acknowledge(job.origin(), jid, function, "refused", admission.reason);
  }
  if (admission.verdict == Verdict::kRepeat) {
    log::info("not running job ", jid, " again: it is ", name_of(admission.state));
  }
  if (wanted) services_.spool.acknowledge(job.origin(), jid, function, name_of(admission.state));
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
