#include "agent/jobs/native/plan.h"

#include <algorithm>
#include <array>
#include <cctype>
#include <csignal>
#include <optional>

#include "agent/jobs/match/lookup.h"
#include "agent/jobs/native/policy.h"
#include "base/text.h"

namespace holdfast::jobs {
namespace {

using minion::Profile;

// Linux takes no longer argument, and Salt has its own words for that.
constexpr size_t kMaxCommandBytes = 128 * 1024 - 1;

struct Call {
  const Job& job;
  const Value::List& arguments;
  const Profile& profile;
  const Value& salt;

  [[nodiscard]] Plan answer(Value value) const {
    return {Route::kAnswered, job.success(std::move(value))};
  }
  [[nodiscard]] Plan refusal(std::string_view message) const {
    return {Route::kAnswered, job.failure(message)};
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
  return load["arg"].is_list() && !load["ret"].truthy() && !load["module_executors"].truthy() &&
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
  return {Route::kInDaemon};
}

Plan plan_report(const Call& /*call*/) { return {Route::kInDaemon}; }

Plan plan_is_running(const Call& call) {
  return {is_text(call.arguments[0]) ? Route::kInDaemon : Route::kPython};
}

std::optional<Value> grain(const Call& call, const Value& path, const Value& fallback) {
  if (!is_text(path)) return std::nullopt;
  const auto leads_into = [&path](const std::string& name) {
    return path.text().starts_with(name + ':');
  };
  if (std::ranges::any_of(call.profile.inexact_grains, leads_into)) return std::nullopt;
  const match::Found found = match::look_up(call.profile.grains, path.text());
  if (found.answer == match::Answer::kUnknown) return std::nullopt;
  if (found.value != nullptr) return *found.value;
  return call.profile.collected_grains ? std::optional(fallback) : std::nullopt;
}

Plan plan_grains_get(const Call& call) {
  const auto value =
      grain(call, call.arguments[0], call.arguments.size() == 2 ? call.arguments[1] : "");
  return value ? plan_value(call, *value) : Plan{};
}

Plan plan_nested(const Call& call, const Value& value) {
  Plan plan = plan_value(call, value);
  if (plan.route == Route::kAnswered) plan.result.load.set("out", "nested");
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

Plan plan_grains_items(const Call& call) {
  return call.profile.collected_grains ? plan_nested(call, call.profile.grains) : Plan{};
}

Plan plan_grains_ls(const Call& call) {
  if (!call.profile.collected_grains) return {};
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
    {"holdfast.status", 0, 0, plan_report},
    {"holdfast.history", 0, 0, plan_report},
    {"holdfast.doctor", 0, 0, plan_report},
});

// The first of the job's functions that a blackout forbids.
const Value* blacked_out_function(const Job& job, const Profile& profile) {
  const auto is_forbidden = [&profile](const Value& function) {
    return minion::is_blacked_out(function.text(), profile);
  };
  const Value& named = job.load()["fun"];
  if (!named.is_list()) return is_forbidden(named) ? &named : nullptr;
  const auto found = std::ranges::find_if(named.items(), is_forbidden);
  return found != named.items().end() ? &*found : nullptr;
}

}  // namespace

Plan plan_for(const Job& job, const Profile& profile, const Value& salt) {
  if (const Value* forbidden = blacked_out_function(job, profile)) {
    return {.route = Route::kAnswered,
            .result = job.failure(cat(
                "ERROR executing '", forbidden->text(),
                "': Minion in blackout mode. Set 'minion_blackout' to False in pillar or grains "
                "to resume operations. Only saltutil.refresh_pillar allowed in blackout mode.")),
            .blacked_out = true};
  }
  if (!is_plain_call(job.load()) || !profile.native_matching) return {};
  const std::string_view name = job.function();
  const Call call{job, job.arguments(), profile, salt};
  if (name == "saltutil.refresh_pillar" && profile.without_python && call.arguments.empty()) {
    // Nothing else could end a blackout then. It lives or falls with its module.
    const bool stock = profile.verdicts.is_nil() || profile.verdicts["saltutil.running"].truthy();
    return {stock && runs_plainly(name, {}, salt) ? Route::kInDaemon : Route::kPython};
  }
  const auto* function = std::ranges::find(kNativeFunctions, name, &NativeFunction::name);
  if (function == kNativeFunctions.end() || !runs_plainly(name, profile, salt)) return {};
  const size_t count = call.arguments.size();
  if (count < function->min_arguments || count > function->max_arguments) return {};
  return function->plan(call);
}

Plan plan_for(const Job& job, const minion::State& state, const Value& salt) {
  Plan plan = plan_for(job, state.profile(), salt);
  plan.may_start = state.is_fresh() ||
                   (job.is_probe() && state.answers_probes() && plan.route != Route::kPython);
  return plan;
}

std::vector<std::string> native_function_names() {
  std::vector<std::string> names;
  names.reserve(kNativeFunctions.size());
  for (const NativeFunction& function : kNativeFunctions) names.emplace_back(function.name);
  return names;
}

}  // namespace holdfast::jobs
