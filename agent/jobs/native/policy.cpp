#include "agent/jobs/native/policy.h"

#include <algorithm>

#include "agent/jobs/match/pattern.h"

namespace holdfast::jobs {
namespace {

using match::Answer;
using minion::Profile;

bool names(const Value& list, std::string_view name) {
  return list.text() == name || std::ranges::any_of(list.items(), [name](const Value& item) {
           return item.text() == name;
         });
}

bool is_loaded(std::string_view function, const Value& salt) {
  const std::string_view module = function.substr(0, function.find('.'));
  const std::string_view file = module == "cmd" ? "cmdmod" : module;
  const Value& disabled = salt["disable_modules"];
  const Value& only = salt["whitelist_modules"];
  return !names(disabled, module) && !names(disabled, file) && !names(disabled, function) &&
         (!only.truthy() || names(only, module)) && salt["providers"].find(module) == nullptr;
}

bool is_wrapped(const Value& salt) {
  for (const char* option : {"sudo_user", "return", "cache_jobs", "grains_refresh_pre_exec"}) {
    if (salt[option].truthy()) return true;
  }
  const Value& executors = salt["module_executors"];
  return (executors.truthy() && executors != Value::list({"direct_call"})) ||
         (salt.find("pub_ret") != nullptr && !salt["pub_ret"].truthy());
}

// As config.get: the first of these that has the key decides, even with an empty value.
const Value& setting(std::string_view key, const Profile& profile, const Value& salt) {
  for (const Value* source : {&salt, &profile.grains, &profile.pillar}) {
    if (const Value* value = source->find(key)) return *value;
  }
  return profile.pillar["master"][key];
}

Answer is_listed(const Value& globs, std::string_view command) {
  // Text is an sdb:// reference or a mistake, and Salt has its own way with both.
  if (!globs.is_list()) return Answer::kUnknown;
  Answer listed = Answer::kNo;
  for (const Value& glob : globs.items()) {
    if (glob.kind() != Value::Kind::kText) return Answer::kUnknown;
    listed |= match::answer(match::glob_matches(glob.text(), command));
  }
  return listed;
}

}  // namespace

bool runs_plainly(std::string_view function, const Profile& profile, const Value& salt) {
  return (profile.verdicts.is_nil() || profile.verdicts[function].truthy()) &&
         is_loaded(function, salt) && !is_wrapped(salt);
}

Answer is_command_permitted(std::string_view command, const Profile& profile, const Value& salt) {
  const Value& black = setting("cmd_blacklist_glob", profile, salt);
  const Value& white = setting("cmd_whitelist_glob", profile, salt);
  const Answer barred = black.truthy() ? is_listed(black, command) : Answer::kNo;
  const Answer allowed = white.truthy() ? is_listed(white, command) : Answer::kYes;
  if (barred == Answer::kUnknown || allowed == Answer::kUnknown) return Answer::kUnknown;
  return match::answer(barred == Answer::kNo && allowed == Answer::kYes);
}

}  // namespace holdfast::jobs
