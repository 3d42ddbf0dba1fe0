#include "agent/jobs/plan.h"

#include <algorithm>
#include <array>
#include <cctype>
#include <csignal>
#include <optional>

#include "agent/jobs/load.h"
#include "agent/jobs/policy.h"
#include "agent/match/lookup.h"
#include "base/text.h"

namespace holdfast::jobs {
namespace {

using Route = Plan::Route;

// Linux takes no longer argument, and Salt has its own words for that.
constexpr size_t kMaxCommandBytes = 128 * 1024 - 1;

struct Call {
  const Value& load;
  const Value::List& arguments;
  const Profile& profile;
  const Value& salt;

  [[nodiscard]] Plan answer(Value value) const {
    return {Route::kAnswered, successful_return(load, std::move(value))};
  }
  [[nodiscard]] Plan refusal(std::string_view message) const {
    return {Route::kAnswered, failed_return(load, message)};
  }
};

bool is_text(const Value& value) { return value.kind() == Value::Kind::kText; }

// Salt takes "name=value" on one line for a keyword. Anything outside ASCII may be a letter.
bool may_be_keyword(const Value& argument) {
  if (argument.find("__kwarg__") != nullptr) return true;
  const std::string_view text = argument.text();
  const size_t equals = text.find('=');
  if (equals == 0 || equals == std::string_view::npos) return false;
  const auto in_name = [](unsigned char byte) {
    return byte >= 0x80 || std::isalnum(byte) != 0 || byte == '_' || byte == '.' || byte == '-';
  };
  const bool starts_name = std::string_view("0123456789.-").find(text[0]) == std::string_view::npos;
  return starts_name && std::ranges::all_of(text.substr(0, equals), in_name) &&
         !text.substr(equals).starts_with("==") && text.find('\n') >= text.size() - 1;
}

// Returners and executors are Python's. So are resources, which have a matcher of their own.
bool is_plain_call(const Value& load) {
  return load["arg"].as_list() != nullptr && !load["ret"].truthy() &&
         !load["module_executors"].truthy() &&
         std::ranges::none_of(load["arg"].items(), may_be_keyword);
}

// Salt sends no return at all for a map that has this key.
Plan plan_value(const Call& call, const Value& value) {
  return value.find("__no_return__") != nullptr ? Plan{} : call.answer(value);
}

Plan plan_true(const Call& call) { return call.answer(true); }
Plan plan_false(const Call& call) { return call.answer(false); }
Plan plan_echo(const Call& call) { return plan_value(call, call.arguments[0]); }

Plan plan_command(const Call& call) {
  const std::string_view command = call.arguments[0].text();
  // Salt raises an exception for a command of white space alone.
  const bool has_word =
      std::ranges::any_of(command, [](unsigned char byte) { return byte > ' ' && byte < 0x80; });
  if (!is_text(call.arguments[0]) || !has_word || command.size() > kMaxCommandBytes ||
      !is_utf8(command) || command.find('\0') != std::string_view::npos) {
    return {};
  }
  const match::Answer permitted = is_command_permitted(command, call.profile, call.salt);
  if (permitted == match::Answer::kNo) {
    return call.refusal(cat("ERROR: The shell command \"", command, "\" is not permitted"));
  }
  return {permitted == match::Answer::kYes ? Route::kCommand : Route::kPython};
}

Plan plan_job_control(const Call& call) {
  if (call.arguments.size() == 2) {
    const std::optional<int64_t> signal = call.arguments[1].as_int();
    if (!signal || *signal < 0 || *signal >= NSIG) return {};
  }
  return {Route::kJobControl};
}

Plan plan_is_running(const Call& call) {
  return {is_text(call.arguments[0]) ? Route::kJobControl : Route::kPython};
}

std::optional<Value> grain(const Call& call, const Value& path, const Value& fallback) {
  if (!is_text(path)) return std::nullopt;
  const match::Found found = match::look_up(call.profile.grains, path.text());
  if (found.answer == match::Answer::kUnknown) return std::nullopt;
  return found.value != nullptr ? *found.value : fallback;
}

Plan plan_grains_get(const Call& call) {
  const auto value =
      grain(call, call.arguments[0], call.arguments.size() == 2 ? call.arguments[1] : "");
  return value ? plan_value(call, *value) : Plan{};
}

Plan plan_nested(const Call& call, const Value& value) {
  Plan plan = plan_value(call, value);
  if (plan.route == Route::kAnswered) plan.result.set("out", "nested");
  return plan;
}

Plan plan_grains_item(const Call& call) {
  Value items = Value::map();
  for (const Value& path : call.arguments) {
    auto value = grain(call, path, "");
    if (!value) return {};
    items.set(path.text(), std::move(*value));
  }
  return plan_nested(call, items);
}

Plan plan_grains_items(const Call& call) { return plan_nested(call, call.profile.grains); }

Plan plan_grains_ls(const Call& call) {
  std::vector<std::string_view> keys;
  for (const auto& [key, value] : call.profile.grains.entries()) {
    if (!is_text(key)) return {};
    keys.push_back(key.text());
  }
  std::ranges::sort(keys);
  return call.answer(Value::List(keys.begin(), keys.end()));
}

struct NativeFunction {
  std::string_view name;
  size_t min_arguments;
  size_t max_arguments;
  Plan (*plan)(const Call&);
};

constexpr auto kNativeFunctions = std::to_array<NativeFunction>({
    {"test.ping", 0, 0, plan_true},
    {"test.true", 0, 0, plan_true},
    {"test.false", 0, 0, plan_false},
    {"test.echo", 1, 1, plan_echo},
    {"cmd.run", 1, 1, plan_command},
    {"cmd.run_all", 1, 1, plan_command},
    {"cmd.retcode", 1, 1, plan_command},
    {"saltutil.find_job", 1, 1, plan_job_control},
    {"saltutil.running", 0, 0, plan_job_control},
    {"saltutil.is_running", 1, 1, plan_is_running},
    {"saltutil.signal_job", 2, 2, plan_job_control},
    {"saltutil.term_job", 1, 1, plan_job_control},
    {"saltutil.kill_job", 1, 1, plan_job_control},
    {"saltutil.term_all_jobs", 0, 0, plan_job_control},
    {"saltutil.kill_all_jobs", 0, 0, plan_job_control},
    {"grains.get", 1, 2, plan_grains_get},
    {"grains.item", 0, 1000, plan_grains_item},
    {"grains.items", 0, 0, plan_grains_items},
    {"grains.ls", 0, 0, plan_grains_ls},
});

}  // namespace

Plan plan_for(const Value& load, const Profile& profile, const Value& salt) {
  if (!is_plain_call(load) || !profile.native_matching) return {};
  const std::string_view name = load["fun"].text();
  const Call call{load, load["arg"].items(), profile, salt};
  if (name == "saltutil.refresh_pillar" && profile.without_python && call.arguments.empty()) {
    // It has no verdict of its own, and lives or falls with its module.
    Profile module_verdict{.verdicts = profile.verdicts};
    if (!profile.verdicts.is_nil()) {
      module_verdict.verdicts.set(name, profile.verdicts["saltutil.running"]);
    }
    return {runs_plainly(name, module_verdict, salt) ? Route::kRefreshPillar : Route::kPython};
  }
  const auto* function = std::ranges::find(kNativeFunctions, name, &NativeFunction::name);
  if (function == kNativeFunctions.end() || !runs_plainly(name, profile, salt)) return {};
  const match::Answer blacked_out = is_blacked_out(name, profile);
  if (blacked_out == match::Answer::kYes) {
    return call.refusal(
        cat("ERROR executing '", name,
            "': Minion in blackout mode. Set 'minion_blackout' to False in pillar or grains to "
            "resume operations. Only saltutil.refresh_pillar allowed in blackout mode."));
  }
  const size_t count = call.arguments.size();
  if (blacked_out == match::Answer::kUnknown || count < function->min_arguments ||
      count > function->max_arguments ||
      (name.starts_with("grains.") && !profile.collected_grains)) {
    return {};
  }
  return function->plan(call);
}

}  // namespace holdfast::jobs
