// The minion's configuration: Salt's files, then holdfast.toml, checked against option.h.
#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "agent/config/snapshot.h"
#include "base/result.h"
#include "base/time.h"
#include "base/value.h"

namespace holdfast::config {

inline constexpr std::string_view kDefaultDirectory = "/etc/salt";

// Where a value was written. A default has no file.
struct Origin {
  std::string file;
  int line = 0;

  // "FILE:LINE", or "default".
  [[nodiscard]] std::string describe() const;
};

// All absolute, with root_dir applied as Salt applies it.
struct Paths {
  std::filesystem::path config_dir;
  std::filesystem::path main_file;  // `minion`, or SALT_MINION_CONFIG. `grains` is beside it.
  std::filesystem::path root_dir;
  std::filesystem::path pki_dir;
  std::filesystem::path cachedir;
  std::filesystem::path sock_dir;
  std::filesystem::path pidfile;
  std::filesystem::path log_file;  // Or "file:///dev/log"; empty for a remote syslog.
  std::filesystem::path state_dir;
  std::filesystem::path run_dir;

  bool operator==(const Paths&) const = default;
};

struct Master {
  std::string name;  // As configured, with any port and brackets.
  std::string host;  // A name or an address, without brackets.
  std::uint16_t port = 0;

  bool operator==(const Master&) const = default;
};

// `masters` is always as listed: the user of a group applies the order. As in Salt, kShuffled with
// failback keeps the first master first, and kDistributed prefers index crc32(id) % size.
enum class Order { kAsListed, kShuffled, kDistributed };

// Failover inside a group, hot/hot across groups. Names of groups and of masters are unique.
struct Group {
  std::string name;
  std::vector<Master> masters;
  Order order = Order::kAsListed;
  bool failback = false;
  Duration failback_interval{};  // Never zero.

  bool operator==(const Group&) const = default;
};

// A checked value and where it came from.
struct Setting {
  Value value;
  Origin origin;
};

struct Identity {
  std::string value;
  Origin origin;
  std::string derived;  // Before append_domain; empty unless derived from the host's name.
};

class Findings;
struct Sources;

class Config {
 public:
  using Settings = std::map<std::string, Setting, std::less<>>;

  // Reads `directory` and changes nothing on disk. An error has one "FILE:LINE: KEY: cause" line
  // for each fault. Deriving an id asks the resolver and may block, so a reload passes the id in
  // use, which stands in when neither the config nor the minion_id file names one.
  // `overrides` are the command line's. They win, and root_dir does not apply to their paths.
  [[nodiscard]] static Result<Config> load(const std::filesystem::path& directory,
                                           std::string_view id_in_use = {},
                                           const Settings& overrides = {});

  // The config that `snapshot` was taken of, with its id, whatever the files say now. Only the
  // schedule in `_schedule.conf`, which jobs write, is read again.
  [[nodiscard]] static Result<Config> restore(const Snapshot& snapshot,
                                              const Settings& overrides = {});

  // The paths alone, so that a client finds the daemon even while the files are refused: those of
  // the last good config then, or else from as much as can be read.
  [[nodiscard]] static Paths locate(const std::filesystem::path& directory);

  // The getters give the default of an unset option. A key that has no row, or a row of another
  // type, is a bug and aborts.
  [[nodiscard]] bool flag(std::string_view key) const;
  [[nodiscard]] std::int64_t integer(std::string_view key) const;
  [[nodiscard]] Duration duration(std::string_view key) const;
  [[nodiscard]] std::string text(std::string_view key) const;
  [[nodiscard]] std::filesystem::path path(std::string_view key) const;  // Empty if it has none.
  [[nodiscard]] std::vector<std::string> texts(std::string_view key) const;
  [[nodiscard]] Value value(std::string_view key) const;  // Any row; nil if it has no value.

  // These two take any key, with a row or without.
  [[nodiscard]] bool is_set(std::string_view key) const;
  [[nodiscard]] Origin origin(std::string_view key) const;

  // One map of all that the files set, apart from holdfast's own tables, and always `id`: the
  // overrides for Salt's apply_minion_config. Units are Salt's; paths are as written.
  [[nodiscard]] Value values() const;

  // What the files set, by key, holdfast's own options included.
  [[nodiscard]] const Settings& settings() const { return settings_; }

  [[nodiscard]] const std::string& id() const { return id_.value; }
  [[nodiscard]] const Origin& id_origin() const { return id_.origin; }
  [[nodiscard]] const Paths& paths() const { return paths_; }

  // Empty for `master_type: disable`, and with a master_function().
  [[nodiscard]] const std::vector<Group>& groups() const { return groups_; }

  // The `module.function` of `master_type: func`, or the `sdb://` address in `master`, that Salt's
  // Python must ask. groups_from turns its answer, a name or a list of them, into groups.
  [[nodiscard]] std::optional<std::string> master_function() const;
  [[nodiscard]] Result<std::vector<Group>> groups_from(const Value& answer) const;

  // Likely mistakes and options that are not acted on, as "FILE:LINE: KEY: advice".
  [[nodiscard]] const std::vector<std::string>& warnings() const { return warnings_; }

  // The files read, in order.
  [[nodiscard]] const std::vector<std::string>& files() const { return files_; }

  [[nodiscard]] const Snapshot& snapshot() const { return snapshot_; }
  // Whether this came from a snapshot, so that the files may say something else.
  [[nodiscard]] bool restored() const { return restored_; }

  // Writes a derived id to Salt's minion_id file, so that a new host name does not change it.
  // Does nothing for an id that was not derived, or with `minion_id_caching: False`.
  [[nodiscard]] Result<void> remember_id() const;

 private:
  explicit Config(Settings settings) : settings_(std::move(settings)) {}

  [[nodiscard]] static Result<Config> make(Sources sources, std::string_view id_in_use,
                                           const Settings& overrides, Findings& findings);

  Settings settings_;
  Identity id_;
  Paths paths_;
  std::vector<Group> groups_;
  std::vector<std::string> warnings_;
  std::vector<std::string> files_;
  Snapshot snapshot_;
  bool restored_ = false;
};

// Another of Salt's files that hold a map, such as `grains`. A missing one is an empty map.
[[nodiscard]] Result<Value> read_yaml_file(const std::filesystem::path& path);

}  // namespace holdfast::config
