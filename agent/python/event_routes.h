// Who acts on an event from the local bus, besides the readers that all events reach.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/value.h"

namespace holdfast::python {

enum class Route {
  kNone,
  kToMasters,         // An event for the masters.
  kMine,              // A whole load, for the master of every group.
  kRefreshEachGroup,  // Can change grains, pillar, modules or the environment.
  kFirstGroup,        // About the schedule, beacons or engines, which exist once.
};

[[nodiscard]] Route route_of(std::string_view tag);

// The `_minion_event` load for an event of Route::kToMasters; nothing if it names no event.
[[nodiscard]] std::optional<Value> master_event_load(const std::string& tag, Value data);

}  // namespace holdfast::python
