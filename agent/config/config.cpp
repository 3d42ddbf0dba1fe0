#include "agent/config/config.h"

#include <algorithm>
#include <cmath>
#include <initializer_list>

#include "agent/config/coerce.h"
#include "agent/config/groups.h"
#include "agent/config/identity.h"
#include "agent/config/last_good.h"
#include "agent/config/paths.h"
#include "agent/config/profile.h"
#include "agent/config/rules.h"
#include "agent/config/settings.h"
#include "agent/config/sources.h"
#include "agent/config/text_file.h"
#include "agent/config/yaml.h"
#include "base/file.h"

namespace holdfast::config {
namespace {

const Option& row_of(std::string_view key) {
  const Option* option = find_option(key);
  HOLDFAST_CHECK(option != nullptr);
  return *option;
}

void expect_type(std::string_view key, std::initializer_list<Type> types) {
  HOLDFAST_CHECK(std::ranges::count(types, row_of(key).type) == 1);
}

}  // namespace

Result<Config> Config::load(const std::filesystem::path& directory, std::string_view id_in_use,
                            const Settings& overrides) {
  Findings findings;
  return make(read_sources(tidy_path(directory), findings), id_in_use, overrides, findings);
}

Result<Config> Config::restore(const Snapshot& snapshot, const Settings& overrides) {
  Findings findings;
  return make(read_sources(snapshot, findings), snapshot.id, overrides, findings);
}

Result<Config> Config::make(Sources sources, std::string_view id_in_use, const Settings& overrides,
                            Findings& findings) {
  const std::filesystem::path config_dir = sources.snapshot.directory;
  // With a file left out, the rest would only be judged wrongly.
  if (!findings.errors().empty()) return fail(join(findings.errors(), "\n"));

  Config config(read_settings(sources, findings));
  config.paths_.config_dir = config_dir;  // It says where the id is cached.
  for (const auto& [key, setting] : overrides) config.settings_[key] = setting;
  normalize_trust(config.settings_, findings);
  config.groups_ = read_groups(config, sources.toml, findings);
  config.restored_ = sources.restored;
  config.id_ = sources.restored ? Identity{std::string(id_in_use), config.origin("id")}
                                : find_identity(config, config_dir, id_in_use, findings);
  config.paths_ = resolve_paths(config, config_dir, config.id());
  config.paths_.main_file = sources.snapshot.main_file;
  for (const auto& [key, setting] : overrides) {
    const std::string_view text = setting.value.text();
    if (key == "pidfile") config.paths_.pidfile = text;
    if (key == "log_file" && text.starts_with('/')) config.paths_.log_file = text;
  }
  check_rules(config, findings);
  if (!findings.errors().empty()) return fail(join(findings.errors(), "\n"));

  if (const Node* tables = sources.toml.find("group")) {
    Value names = Value::list();
    for (const Group& group : config.groups_) {
      for (const Master& master : group.masters) names.push(master.name);
    }
    config.settings_["master"] = {std::move(names), tables->origin};
  }
  config.warnings_ = findings.warnings();
  config.files_ = std::move(sources.files);
  config.snapshot_ = std::move(sources.snapshot);
  config.snapshot_.id = config.id();
  return config;
}

Paths Config::locate(const std::filesystem::path& directory) {
  if (const Result<Config> config = load(directory, "unknown")) return config->paths();
  Findings ignored;
  const std::filesystem::path config_dir = tidy_path(directory);
  Config readable(read_settings(read_sources(config_dir, ignored), ignored));
  readable.paths_.config_dir = config_dir;
  const Paths paths = resolve_paths(readable, config_dir,
                                    find_identity(readable, config_dir, "unknown", ignored).value);
  const Result<Config> last_good = find_last_good(paths);
  return last_good ? last_good->paths() : paths;
}

Value Config::value(std::string_view key) const {
  Option option = row_of(key);
  if (const auto setting = settings_.find(key); setting != settings_.end()) {
    return setting->second.value;
  }
  const auto profile = settings_.find(kProfileKey);
  if (profile != settings_.end() && profile->second.value.text() == kMetered) {
    option.fallback = metered_default(key).value_or(option.fallback);
  }
  return default_value(option);
}

bool Config::flag(std::string_view key) const {
  expect_type(key, {Type::kFlag});
  return value(key).truthy();
}

std::int64_t Config::integer(std::string_view key) const {
  expect_type(key, {Type::kInteger, Type::kBytes, Type::kOctal});
  return value(key).as_int().value_or(0);
}

Duration Config::duration(std::string_view key) const {
  expect_type(key, {Type::kMilliseconds, Type::kSeconds, Type::kMinutes});
  const auto unit = static_cast<double>(unit_of(row_of(key).type).count());
  return Duration(std::llround(value(key).as_double().value_or(0) * unit));
}

std::string Config::text(std::string_view key) const {
  expect_type(key, {Type::kText, Type::kPath});
  return std::string(value(key).text());
}

std::filesystem::path Config::path(std::string_view key) const {
  expect_type(key, {Type::kPath});
  const std::string written = text(key);
  return written.empty() ? "" : under_root(*this, written);
}

std::vector<std::string> Config::texts(std::string_view key) const {
  expect_type(key, {Type::kTextList});
  const Value list = value(key);
  std::vector<std::string> all;
  for (const Value& item : list.items()) all.emplace_back(item.text());
  return all;
}

bool Config::is_set(std::string_view key) const { return settings_.contains(key); }

Origin Config::origin(std::string_view key) const {
  const auto setting = settings_.find(key);
  return setting != settings_.end() ? setting->second.origin : Origin{};
}

Value Config::values() const {
  Value::Map entries;
  for (const auto& [key, setting] : settings_) {
    if (is_own_option(key) || key == "id") continue;
    const Value::List& items = setting.value.items();
    Value value = setting.value;
    // Salt's modules and templates expect a single master as text, and its scheduler one pattern.
    if (key == "master" && items.size() == 1) value = items.front();
    if (key == "default_include") value = items.empty() ? Value("") : items.front();
    entries.emplace_back(key, std::move(value));
  }
  entries.emplace_back("id", id());
  return entries;
}

std::optional<std::string> Config::master_function() const {
  const std::vector<std::string> names = texts("master");
  const bool from_sdb = names.size() == 1 && names.front().starts_with("sdb://");
  const std::string type = text("master_type");
  if (type != "func" && (!from_sdb || type == "disable")) return std::nullopt;
  return names.front();
}

Result<std::vector<Group>> Config::groups_from(const Value& answer) const {
  std::vector<std::string> names;
  for (const Value& name : answer.is_list() ? answer.items() : Value::List{answer}) {
    if (!name.is_string()) {
      return fail("expected a master's name or a list of them, not ", answer.describe());
    }
    names.emplace_back(name.text());
  }
  Findings findings;
  std::vector<Group> groups = groups_of_masters(*this, names, findings);
  if (!findings.errors().empty()) return fail(join(findings.errors(), "\n"));
  return groups;
}

Result<void> Config::remember_id() const {
  if (id_.derived.empty() || id_.derived == "localhost" || !flag("minion_id_caching")) return {};
  const std::filesystem::path file = id_file(*this);
  if (auto made = make_directories(file.parent_path(), 0755); !made) return made;
  return replace_file(file, id_.derived, 0644);
}

Result<Value> read_yaml_file(const std::filesystem::path& path) {
  if (!path_exists(path)) return Value::map();
  Findings findings;
  std::optional<Node> map;
  if (auto text = read_text_file(path, findings, Decoding::kByParser))
    map = parse_yaml(*text, path, findings);
  if (!map) return fail(join(findings.errors(), "\n"));
  return map->to_value();
}

}  // namespace holdfast::config
