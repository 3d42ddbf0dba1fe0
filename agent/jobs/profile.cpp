#include "agent/jobs/profile.h"

namespace holdfast::jobs {

Value to_record(const Profile& profile) {
  Value blackout = Value::map();
  for (const char* key : {"minion_blackout", "minion_blackout_whitelist"}) {
    if (const Value* value = profile.pillar.find(key)) blackout.set(key, *value);
  }
  return Value::map({{"grains", profile.collected_grains ? profile.grains : Value()},
                     {"blackout", blackout},
                     {"verdicts", profile.verdicts},
                     {"native_matching", profile.native_matching}});
}

Profile from_record(const Value& record) {
  const bool has_grains = record["grains"].as_map() != nullptr;
  return {.grains = has_grains ? record["grains"] : Value(),
          .collected_grains = has_grains,
          .pillar = record["blackout"],
          .verdicts = record["verdicts"],
          .native_matching = record["native_matching"].truthy()};
}

}  // namespace holdfast::jobs
