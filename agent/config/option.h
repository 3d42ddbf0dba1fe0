// The table of options. One row drives parsing, `holdfast check` and docs/reference/options.md.
#pragma once

#include <limits>
#include <string_view>
#include <vector>

namespace holdfast::config {

enum class Type {
  kFlag,          // Config::flag
  kInteger,       // Config::integer
  kBytes,         // Config::integer; also written as `64MiB`
  kOctal,         // Config::integer; the digits as written are octal
  kMilliseconds,  // Config::duration; the three differ in the unit of a bare number
  kSeconds,
  kMinutes,
  kText,               // Config::text
  kPath,               // Config::path; lies under root_dir
  kTextList,           // Config::texts; one text alone is a list of one
  kSecondsByFunction,  // Config::value: seconds by pattern, the most exact pattern first
  kMap,                // Config::value
  kAny,                // Config::value
};

struct Option {
  // Salt's name, or `table.key` for one of holdfast's own, which only holdfast.toml can set.
  std::string_view key;
  Type type;
  // As an operator would write it. Empty means false, zero or nothing.
  std::string_view fallback;
  // One sentence for the manual.
  std::string_view help;
  // Bounds of a number, in the option's own unit.
  double min = 0;
  double max = std::numeric_limits<double>::max();
  // If not empty, the only texts allowed, separated by spaces. Case does not matter.
  std::string_view choices{};
  // The option narrows what the minion trusts or may do: a doubtful spelling stops the start.
  bool guard = false;
  // It says who the minion is or whom it obeys, so its default cannot stand in for a bad value.
  bool essential = false;
};

using Options = std::vector<Option>;

// One function, and one file under options/, for each area.
Options master_options();
Options retry_options();
Options network_options();
Options trust_options();
Options process_options();
Options salt_job_options();
Options link_options();
Options jobs_options();
Options spool_options();
Options worker_options();
Options trial_options();
Options hooks_options();
Options metrics_options();

struct Area {
  std::string_view title;
  Options options;
};

// Every area, in the manual's order.
const std::vector<Area>& areas();

// The row for `key`, or null.
const Option* find_option(std::string_view key);

// Whether `name` is a table of holdfast's own, such as `spool`.
bool is_own_table(std::string_view name);

// Whether `key` is an option in such a table.
bool is_own_option(std::string_view key);

// Whether a value that cannot be used stops the start. Any other earns a warning, and the default.
bool is_strict(std::string_view key);

}  // namespace holdfast::config
