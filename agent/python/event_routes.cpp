#include "agent/python/event_routes.h"

#include <array>

namespace holdfast::python {
namespace {

struct TagRoute {
  std::string_view prefix;
  Route route;
};

// What Python does with those that reach it is in holdfast_worker/events.py. Salt's events about
// masters are left out on purpose: its minion would answer them by dialling one.
constexpr auto kTagRoutes = std::to_array<TagRoute>({
    {"fire_master", Route::kToMasters},
    {"__beacons_return", Route::kToMasters},
    {"_salt_error", Route::kToMasters},
    {"_minion_mine", Route::kMine},
    {"module_refresh", Route::kRefreshEachGroup},
    {"pillar_refresh", Route::kRefreshEachGroup},
    {"grains_refresh", Route::kRefreshEachGroup},
    {"matchers_refresh", Route::kRefreshEachGroup},
    {"resource_refresh", Route::kRefreshEachGroup},
    {"environ_setenv", Route::kRefreshEachGroup},
    {"beacons_refresh", Route::kFirstGroup},
    {"manage_beacons", Route::kFirstGroup},
    {"manage_schedule", Route::kFirstGroup},
});

}  // namespace

Route route_of(std::string_view tag) {
  for (const TagRoute& entry : kTagRoutes) {
    if (tag.starts_with(entry.prefix)) return entry.route;
  }
  return Route::kNone;
}

std::optional<Value> master_event_load(const std::string& tag, Value data) {
  if (!data.is_map()) return std::nullopt;
  Value load = Value::map({{"cmd", "_minion_event"}, {"pretag", data["pretag"]}});
  if (tag.starts_with("_salt_error")) {
    load.set("data", std::move(data));
    load.set("tag", tag);
    return load;
  }
  Value events = data.take(tag.starts_with("__beacons_return") ? "beacons" : "events");
  if (events.truthy()) {
    load.set("events", std::move(events));
  } else if (!data["tag"].text().empty()) {
    load.set("data", data["data"].truthy() ? data.take("data") : Value::map());
    load.set("tag", data.take("tag"));
  } else {
    return std::nullopt;
  }
  return load;
}

}  // namespace holdfast::python
