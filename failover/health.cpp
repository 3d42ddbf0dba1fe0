#include "failover/health.h"

#include <algorithm>

namespace holdfast::failover {
namespace {

constexpr int kStepsToSuspect = 2;
constexpr int kStepsToDead = 4;
// A message that is still unfinished after this much fills whole packets.
constexpr size_t kPacketBytes = 1024;

}  // namespace

Health::Health(HealthOptions options, Lanes lanes, MonoTime now)
    : options_(options), lanes_(lanes), round_began_(now), last_well_(now) {}

void Health::set_options(HealthOptions options, MonoTime now) {
  options_ = options;
  next_step_ = std::min(next_step_, now + timeout() / 2);
}

void Health::set_lanes(Lanes lanes) {
  lanes_ = lanes;
  if (verdict() != Verdict::kDead) silent_ &= lanes;
}

void Health::handle_heard(Lanes lanes, MonoTime now) {
  if (silent_ == 0 || verdict() == Verdict::kDead) return;
  silent_ &= static_cast<Lanes>(~lanes);
  if (silent_ == 0) last_well_ = now;
}

void Health::handle_traffic(Lanes lanes, const Traffic& traffic, MonoTime now) {
  if (!traffic.more_than_a_heartbeat()) return;
  if (traffic.acknowledged) handle_heard(lanes, now);
  if (now - recent_since_ > timeout() / 2) {
    recent_since_ = now;
    recent_bytes_ = 0;
  }
  recent_bytes_ += traffic.bytes;
  const bool continued = traffic.unfinished_before > kPacketBytes;
  const bool large = continued || recent_bytes_ > kCongestingBytes;
  // One message that takes this long fills the link, which then loses other lanes' answers.
  const bool filling = continued && traffic.unfinished_for > timeout() / 4;
  // Leaving would lose that message, and the master plainly hears us.
  if (filling && traffic.acknowledged) excusable_until_ = now + kLongestExcuse;
  // Otherwise, if the probe on this very connection got through, the download holds up no other.
  if (filling || (large && (silent_ == 0 || (silent_ & lanes) != 0))) handle_download(now);
}

// One that begins late in a round is not what holds up the probe. It may be the last window of a
// master that no longer hears us.
void Health::handle_download(MonoTime now) {
  if (silent_ != 0 && steps_ > 0 && now > downloading_until_) return;
  downloading_until_ = now + 2 * timeout();
  excuse(now);
}

void Health::handle_round_trip(Duration sample) {
  if (!smoothed_) {
    smoothed_ = sample;
    deviation_ = sample / 2;
    return;
  }
  deviation_ += (std::chrono::abs(*smoothed_ - sample) - deviation_) / 4;
  *smoothed_ += (sample - *smoothed_) / 8;
}

void Health::excuse(MonoTime now) {
  if (silent_ == 0 || verdict() == Verdict::kDead || now > excusable_until_) return;
  steps_ = 0;
  late_ = false;
  late_at_ = kNever;
  next_step_ = now + timeout() / 2;
}

void Health::check_at(MonoTime time) { check_at_ = std::min(check_at_, time); }

Lanes Health::begin_round() {
  const auto cheap = static_cast<Lanes>(lanes_ & ~costly_);
  const bool asked_for = check_at_ != kNever;
  if (!asked_for && cheap != 0 && ++cheap_rounds_ < options_.full_round_every) return cheap;
  cheap_rounds_ = 0;
  return lanes_;
}

Lanes Health::handle_timeout(MonoTime now) {
  if (now < next_deadline()) return 0;
  late_at_ = kNever;
  late_ = silent_ != 0 && (late_ || now < next_step_);
  if (silent_ != 0 && now < next_step_) return 0;
  const Duration step = timeout() / 2;
  if (silent_ == 0) {
    silent_ = begin_round();
    steps_ = 0;
    // At the default that is 250 ms, in which TCP makes good one lost packet on a LAN.
    late_at_ = now + std::max(timeout() / 4, longest_usual_answer());
    round_began_ = now;
    excusable_until_ = now + kLongestExcuse;
    check_at_ = kNever;
  } else if (now - next_step_ < step) {
    ++steps_;
  }
  // A step that comes late is not counted: we were stopped, and the answer may lie unread.
  next_step_ = now + step;
  return verdict() == Verdict::kDead ? 0 : silent_;
}

MonoTime Health::next_deadline() const {
  if (verdict() == Verdict::kDead) return kNever;
  if (silent_ != 0) return std::min(late_at_, next_step_);
  return std::min(check_at_, options_.interval > 0s ? round_began_ + options_.interval : kNever);
}

Verdict Health::verdict() const {
  if (silent_ == 0 || steps_ < kStepsToSuspect) return Verdict::kWell;
  return steps_ < kStepsToDead ? Verdict::kSuspect : Verdict::kDead;
}

Duration Health::timeout() const {
  return std::max(options_.shortest_timeout, std::min(longest_usual_answer(), kLongestTimeout));
}

Duration Health::longest_usual_answer() const {
  // On a steady slow path the deviation tends to nothing, so half a round trip is always allowed.
  const Duration smoothed = smoothed_.value_or(0s);
  return smoothed + std::max(4 * deviation_, smoothed / 2);
}

}  // namespace holdfast::failover
