#include "agent/minion/profile.h"

#include <algorithm>

namespace holdfast::minion {
namespace {

constexpr std::string_view kBlackout = "minion_blackout";
constexpr std::string_view kWhitelist = "minion_blackout_whitelist";

// As Python's `in`.
bool holds(const Value& container, std::string_view name) {
  return container.find(name) != nullptr || container.text().find(name) != std::string_view::npos ||
         std::ranges::any_of(container.items(),
                             [name](const Value& item) { return item.text() == name; });
}

}  // namespace

Value guards_of(const Value& pillar) {
  Value guards = Value::map();
  if (pillar[kBlackout].truthy()) {
    guards.set(kBlackout, pillar[kBlackout]);
    if (const Value* allowed = pillar.find(kWhitelist)) guards.set(kWhitelist, *allowed);
  }
  for (const char* list : {"cmd_blacklist_glob", "cmd_whitelist_glob"}) {
    const Value& globs = pillar.find(list) != nullptr ? pillar[list] : pillar["master"][list];
    if (globs.truthy()) guards.set(list, globs);
  }
  return guards;
}

void impose(Value& pillar, const Value& guards) {
  if (guards[kBlackout].truthy()) pillar.take(kWhitelist);
  for (const auto& [name, guard] : guards.entries()) pillar.set(name.text(), guard);
}

bool is_blacked_out(std::string_view function, const Profile& profile) {
  const auto forbids = [function](const Value& source) {
    return source[kBlackout].truthy() && (function.empty() || !holds(source[kWhitelist], function));
  };
  return function != "saltutil.refresh_pillar" &&
         (forbids(profile.pillar) || forbids(profile.grains));
}

Value to_record(const Profile& profile) {
  const std::vector<std::string>& inexact = profile.inexact_grains;
  return Value::map({{"grains", profile.collected_grains ? profile.grains : Value()},
                     {"inexact_grains", Value::List(inexact.begin(), inexact.end())},
                     {"blackout", guards_of(profile.pillar)},
                     {"verdicts", profile.verdicts},
                     {"native_matching", profile.native_matching}});
}

Profile from_record(const Value& record) {
  Profile profile;
  profile.collected_grains = record["grains"].is_map();
  if (profile.collected_grains) profile.grains = record["grains"];
  for (const Value& name : record["inexact_grains"].items()) {
    profile.inexact_grains.emplace_back(name.text());
  }
  profile.pillar = guards_of(record["blackout"]);
  profile.verdicts = record["verdicts"];
  profile.native_matching = record["native_matching"].truthy();
  return profile;
}

}  // namespace holdfast::minion
