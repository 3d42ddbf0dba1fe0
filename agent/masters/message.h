// The loads that go to a master, and their signature.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "agent/api/masters.h"
#include "base/result.h"
#include "base/value.h"

namespace holdfast::masters {

// Names as configured. With a master, a message is owed to that master; with only a group, to
// whichever of its masters is active; with neither, to every group.
struct Destination {
  std::string group;
  std::string master;

  // NOLINTNEXTLINE(modernize-use-nullptr): clang-tidy 14 sees a null in the implied `<=> 0`
  auto operator<=>(const Destination&) const = default;
};

struct Event {
  std::string tag;
  Value data;
  Destination to;
  // With a master in `to`: the job whose result must not overtake this event.
  std::string jid;
  // A map of the load's other top-level fields, such as `grains` or a `preload`; nil stands for
  // Salt's usual `pretag: None`. With `events`, Salt's batched form, `tag` and `data` are not sent,
  // and nothing is signed: the master would strip the signature.
  Value fields;
  std::string uid;  // Made up if empty. An event whose given uid was seen before is ignored.
};

// 32 random hex digits: the stable id of a result or event.
[[nodiscard]] std::string new_uid();

// The `_minion_event` load. It takes the event's data and fields.
[[nodiscard]] Value take_event_load(Event& event);

// SHA-256 of the part of a `_return` or `_minion_event` load that is signed.
[[nodiscard]] std::string digest_of(const Value& load);

// What a signature covers besides the minion's id and the load's tag or jid.
struct Signed {
  std::string uid;
  int64_t unix_seconds = 0;
  std::string digest;
};
// Adds the `holdfast` field to the load. It takes about a millisecond, and is the same each time.
[[nodiscard]] Result<> sign(api::Masters& masters, std::string_view minion_id, Value& load,
                            const Signed& covered);

// Whether a master's reply to a return or an event says that it was handled.
[[nodiscard]] bool is_confirmation(std::string_view reply);

}  // namespace holdfast::masters
