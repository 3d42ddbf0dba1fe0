#include "agent/config/groups.h"

#include <algorithm>
#include <set>

#include "agent/config/coerce.h"
#include "agent/config/words.h"
#include "base/address.h"

namespace holdfast::config {
namespace {

constexpr std::size_t kMaxMasters = 256;

// Equal for two spellings of one name or address and port.
std::string destination_of(const Master& master) {
  const auto address = IpAddress::parse(master.host);
  return cat(address ? address->to_string() : to_lower(master.host), " ", master.port);
}

std::vector<Master> parse_masters(const Config& config, const std::vector<std::string>& names,
                                  const Origin& origin, std::string_view key, Findings& findings) {
  if (names.empty() || names.size() > kMaxMasters) {
    findings.error(origin, key, cat("expected 1 to ", kMaxMasters, " masters, not ", names.size()));
    return {};
  }
  std::vector<Master> masters;
  std::set<std::string> seen;
  for (const std::string& name : names) {
    const Result<HostPort> parsed = HostPort::parse(name);
    if (!parsed) {
      findings.error(origin, key, parsed.error().message);
      continue;
    }
    const bool is_address = IpAddress::parse(parsed->host).has_value();
    if (!is_address && config.text("master_uri_format") == "ip_only") {
      findings.error(origin, key, quote(name) + " is no address, as `master_uri_format` demands");
      continue;
    }
    if (name.starts_with('-')) {
      findings.error(origin, key,
                     "a list has one `- name` on each line, with a space after the dash");
      continue;
    }
    const auto port = static_cast<std::uint16_t>(config.integer("master_port"));
    Master master{std::string(trim(name)), parsed->host, parsed->port.value_or(port)};
    if (seen.insert(destination_of(master)).second) masters.push_back(std::move(master));
  }
  return masters;
}

Duration failback_interval(const Config& config, Duration chosen) {
  for (const Duration interval : {chosen, config.duration("master_failback_interval"),
                                  config.duration("master_alive_interval")}) {
    if (interval > 0s) return interval;
  }
  return 5s;
}

bool is_shuffled(const Config& config) {
  return config.flag("random_master") || config.flag("master_shuffle");
}

// The checked keys of one [[group]].
Value read_group_table(const Node& table, Findings& findings) {
  Value values = Value::map();
  for (std::size_t i = 0; i < table.keys.size(); ++i) {
    const std::string& key = table.keys[i].text;
    const auto option = std::ranges::find(group_options(), key, &Option::key);
    if (option != group_options().end()) {
      values.set(key, coerce(*option, table.items[i], findings));
      continue;
    }
    std::vector<std::string> known;
    for (const Option& other : group_options()) known.emplace_back(other.key);
    findings.error(table.items[i].origin, "group." + key,
                   cat("a group takes only ", join(known, ", "),
                       "; other options must come before the first [table]"));
  }
  return values;
}

Group read_group(const Config& config, const Node& table, Findings& findings) {
  const Value values = read_group_table(table, findings);
  std::vector<std::string> names;
  for (const Value& name : values["masters"].items()) names.emplace_back(name.text());
  const Node* listed = table.find("masters");

  Group group;
  group.masters = parse_masters(config, names, (listed != nullptr ? *listed : table).origin,
                                "group.masters", findings);
  group.name = values["name"].text();
  if (group.name.empty() && !group.masters.empty()) group.name = group.masters.front().name;
  if (printable(group.name, 300) != group.name || group.name.find('/') != std::string::npos ||
      group.name.starts_with('.')) {
    findings.error(table.origin, "group.name",
                   "expected a short plain name, not " + quote(group.name));
  }
  const std::string_view order = values["order"].text();
  if (order == "shuffled" || (order.empty() && is_shuffled(config))) group.order = Order::kShuffled;
  if (order == "distributed") group.order = Order::kDistributed;
  group.failback = values["failback"].as_bool().value_or(config.flag("master_failback"));
  group.failback_interval =
      failback_interval(config, from_seconds(values["failback_interval"].as_double().value_or(0)));
  return group;
}

std::vector<Group> read_group_tables(const Config& config, const Node& tables, Findings& findings) {
  std::vector<Group> groups;
  std::set<std::string> names;
  std::set<std::string> destinations;
  for (const Node& table : tables.kind == Node::Kind::kList ? tables.items : std::vector{tables}) {
    if (table.kind != Node::Kind::kMap) {
      findings.error(table.origin, "group", "expected [[group]] tables, not " + table.describe());
      continue;
    }
    const Group& group = groups.emplace_back(read_group(config, table, findings));
    if (!names.insert(group.name).second) {
      findings.error(table.origin, "group.name", "two groups are called " + quote(group.name));
    }
    for (const Master& master : group.masters) {
      if (destinations.insert(destination_of(master)).second) continue;
      findings.error(table.origin, "group.masters",
                     quote(master.name) + " is already in another group");
    }
  }
  if (tables.items.empty() || destinations.size() > kMaxMasters) {
    findings.error(tables.origin, "group", cat("expected 1 to ", kMaxMasters, " masters in all"));
  }
  return groups;
}

void warn_of_idle_failover_options(const Config& config, Findings& findings) {
  for (const std::string_view key : {"random_master", "master_shuffle", "master_failback"}) {
    if (!config.flag(key)) continue;
    findings.warn(
        config.origin(key), key,
        "has no effect without `master_type: failover`: every master is connected at once");
  }
}

}  // namespace

const Options& group_options() {
  static const Options kOptions = {
      {"name", Type::kText, "", "What `status` calls the group. Unset, its first master's name."},
      {"masters", Type::kTextList, "", "Its masters, as in `master`. Each is in one group only."},
      {.key = "order",
       .type = Type::kText,
       .fallback = "as_listed",
       .help = "The order in which they are tried. Unset, `random_master` makes it `shuffled`.",
       .choices = "as_listed shuffled distributed"},
      {"failback", Type::kFlag, "", "As `master_failback`, which is its default."},
      {"failback_interval", Type::kSeconds, "",
       "As `master_failback_interval`, which is its default."},
  };
  return kOptions;
}

std::vector<Group> groups_of_masters(const Config& config, const std::vector<std::string>& names,
                                     Findings& findings) {
  Findings faults;
  std::vector<Master> masters =
      parse_masters(config, names, config.origin("master"), "master", faults);
  // As in Salt, one bad name does not keep the minion from the others.
  if (masters.empty()) {
    for (const std::string& error : faults.errors()) findings.error({}, "", error);
    return {};
  }
  findings.tolerate(faults, "that name is left out");
  const std::string type = config.text("master_type");
  const Duration interval = failback_interval(config, 0s);
  if (type == "str") {
    warn_of_idle_failover_options(config, findings);
    std::vector<Group> groups;
    groups.reserve(masters.size());
    for (const Master& master : masters) {
      groups.push_back({master.name, {master}, Order::kAsListed, false, interval});
    }
    return groups;
  }
  Order order = is_shuffled(config) ? Order::kShuffled : Order::kAsListed;
  if (type == "distributed") order = Order::kDistributed;
  return {{masters.front().name, masters, order, config.flag("master_failback"), interval}};
}

std::vector<Group> read_groups(const Config& config, const Node& toml, Findings& findings) {
  const std::string type = config.text("master_type");
  if (const Node* tables = toml.find("group")) {
    if (toml.find("master") != nullptr) {
      findings.error(config.origin("master"), "master", "cannot stand beside [[group]]; keep one");
    } else if (is_one_of(type, "disable func")) {
      findings.error(config.origin("master_type"), "master_type",
                     type + " cannot stand beside [[group]] in holdfast.toml; keep one");
    }
    return read_group_tables(config, *tables, findings);
  }
  if (type == "disable") return {};
  const std::vector<std::string> names = config.texts("master");
  if (type != "func" && config.master_function()) return {};
  if (type != "func") return groups_of_masters(config, names, findings);
  if (names.size() != 1 || std::ranges::count(names.front(), '.') != 1) {
    findings.error(config.origin(config.is_set("master") ? "master" : "master_type"), "master",
                   "with `master_type: func`, expected one module.function");
  }
  return {};
}

}  // namespace holdfast::config
