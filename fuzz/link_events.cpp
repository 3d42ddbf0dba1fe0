// Any order of the events that a link can report to the failover policy.
#include <array>
#include <optional>
#include <set>

#include "base/result.h"
#include "failover/group.h"
#include "fuzz/targets.h"

namespace holdfast::fuzz {
namespace {

using failover::Action;
using failover::Group;

constexpr size_t kMastersInGroup = 3;
constexpr unsigned kKindsOfEvent = 8;
constexpr std::array kLinkFaults{
    Reason::kRefused,    Reason::kSilent,        Reason::kUnknownName,  Reason::kClosed,
    Reason::kKeyPending, Reason::kSignInTimeout, Reason::kWorkersStuck, Reason::kMasterKeyMismatch};

void report(Group& group, unsigned event, unsigned detail, MonoTime& now) {
  const size_t master = detail % kMastersInGroup;
  const Reason fault = kLinkFaults.at(detail / kMastersInGroup % kLinkFaults.size());
  const Group::Attempt attempt = group.attempt(master);
  const bool active = group.active().has_value();
  if (event == 0 && attempt == Group::Attempt::kDialing) {
    group.handle_answered(master, now);
  } else if (event == 0 && attempt == Group::Attempt::kSigningIn) {
    group.handle_up(master, now);
  } else if (event == 1 && attempt != Group::Attempt::kNone) {
    group.handle_failed(master, fault, now);
  } else if (event == 2 && active) {
    group.handle_suspect(detail % 2 == 1, now);
  } else if (event == 3 && active) {
    group.handle_lost(fault, 10ms, now);
  } else if (event == 4 && active) {
    group.handle_address_gone(detail % 2 == 1, now);
  } else if (event == 5 && active) {
    group.handle_gap(fault);
  } else if (event == 6) {
    group.handle_prospect(master, now);
  } else {
    now += 10ms * detail * detail;
    group.handle_timeout(now);
  }
}

// The first byte picks the options, and each pair after it an event.
void fuzz_link_events(std::string_view input) {
  if (input.empty()) return;
  const auto byte = [input](size_t at) -> unsigned {
    return static_cast<unsigned char>(input[at]);
  };
  MonoTime now{1h};
  Group group(kMastersInGroup,
              {.failback = byte(0) % 2 == 1, .renew_interval = 30s * (byte(0) / 2 % 2)}, byte(0),
              now);
  group.handle_timeout(now);
  std::set<size_t> connected;
  for (size_t at = 1; at + 1 < input.size(); at += 2) {
    report(group, byte(at) % kKindsOfEvent, byte(at + 1), now);
    while (const std::optional<Action> action = group.poll_action()) {
      // Connect and disconnect alternate.
      if (action->kind == Action::Kind::kConnected) {
        HOLDFAST_CHECK(connected.insert(action->master).second);
      } else if (action->kind == Action::Kind::kDisconnected) {
        HOLDFAST_CHECK(connected.erase(action->master) == 1);
      }
    }
    const std::optional<size_t> active = group.active();
    HOLDFAST_CHECK(active ? connected == std::set{*active} : connected.empty());
    // It never gives up: with no master, something is under way or planned.
    bool trying = group.next_deadline() != kNever;
    for (size_t master = 0; master < kMastersInGroup; ++master) {
      const Group::Attempt attempt = group.attempt(master);
      trying |= attempt == Group::Attempt::kDialing || attempt == Group::Attempt::kSigningIn;
    }
    HOLDFAST_CHECK(active || trying);
  }
}

}  // namespace

Target link_events_target() {
  // Connect to the first master, lose it, fail over, wait, and fail back.
  const std::array<char, 21> story{1, 0,  0, 0, 0, 3,   0, 7, 20, 0, 1,
                                   7, 20, 0, 1, 7, 100, 0, 0, 0,  0};
  return {"link-events", fuzz_link_events, {std::string(story.begin(), story.end())}};
}

}  // namespace holdfast::fuzz
