#include "agent/cli/adopt/unit_settings.h"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <set>

#include "agent/cli/adopt/services.h"
#include "agent/config/text_file.h"
#include "agent/operator/units/units.h"
#include "base/file.h"

namespace holdfast::adopt {
namespace {

constexpr size_t kLargestUnitFile = size_t{1} << 20U;
// It sorts first, so that the operator's own drop-ins for holdfast outrank it.
constexpr const char* kCarriedFile = "/00-from-salt-minion.conf";

// How systemd supervises the process, which holdfast's promises rest on. Each is a prefix.
constexpr auto kOurOwn = std::to_array<std::string_view>(
    {"Description", "Documentation", "ExecReload", "FinalKillSignal", "GuessMainPID", "Kill",
     "NotifyAccess", "OOMPolicy", "PIDFile", "RemainAfterExit", "Restart", "SendSIG", "StartLimit",
     "SuccessExitStatus", "SyslogIdentifier", "Timeout", "Type", "Watchdog"});
constexpr auto kCannotCarry = std::to_array<std::string_view>(
    {"DynamicUser", "ExecCondition", "ExecStop", "RootDirectory", "RootImage"});
// With one of these, the daemon may be unable to make its own directories.
constexpr auto kConfining = std::to_array<std::string_view>({"Group", "ProtectSystem", "User"});
// Salt's Python may need these, as to find what salt-pip has installed.
constexpr auto kFromPackages =
    std::to_array<std::string_view>({"Environment", "EnvironmentFile", "Group", "User"});

struct Setting {
  std::string section;
  std::string key;
  std::string value;
  size_t line = 0;
};

// As systemd.syntax(7) has it. A line that is no setting comes with an empty key.
std::vector<Setting> settings_in(std::string_view text) {
  std::vector<Setting> settings;
  std::string section;
  std::string whole;
  size_t number = 0;
  size_t first = 0;
  // The last line may end in a backslash.
  const std::string ended = cat(config::without_byte_order_mark(text), '\n');
  for (std::string_view line : split(ended, "\n")) {
    ++number;
    if (line.ends_with('\r')) line.remove_suffix(1);
    if (trim(line).starts_with('#') || trim(line).starts_with(';')) continue;
    if (whole.empty()) first = number;
    whole += line;
    // Backslashes escape one another.
    if ((line.size() - (line.find_last_not_of('\\') + 1)) % 2 == 1) {
      whole.back() = ' ';
      continue;
    }
    const std::string joined(trim(std::exchange(whole, {})));
    const size_t sign = joined.find('=');
    if (joined.starts_with('[')) {
      section = joined;
    } else if (sign != std::string::npos) {
      settings.push_back({section, std::string(trim(joined.substr(0, sign))),
                          std::string(trim(joined.substr(sign + 1))), first});
    } else if (!joined.empty()) {
      settings.push_back({section, "", joined, first});
    }
  }
  return settings;
}

// In holdfast's unit these specifiers would stand for another name.
std::string with_salts_name(std::string_view value, const config::Layout& layout) {
  std::string out;
  for (size_t at = 0; at < value.size(); ++at) {
    if (value[at] != '%' || at + 1 == value.size()) {
      out += value[at];
      continue;
    }
    const char letter = value[++at];
    if (letter == 'n') {
      out += layout.unit();
    } else if (letter == 'N' || letter == 'p') {
      out += layout.name;
    } else {
      out += cat('%', letter);
    }
  }
  return out;
}

// Empty if it can be carried over, or need not be.
std::string obstacle_in(const Setting& setting) {
  const std::string& value = setting.value;
  if (setting.key.empty()) return value.starts_with(".include") ? "it includes another file" : "";
  if (value.empty() || value == "no" || value == "false") return "";
  if (setting.key == "ExecStart") {
    const bool plain =
        value.find_first_of(" \t") == std::string::npos && config::names_a_minion(value);
    return plain ? "" : "ExecStart= runs salt-minion with arguments, or another program";
  }
  if (std::ranges::count(kCannotCarry, setting.key) != 0) {
    return cat(setting.key, "= cannot apply to holdfast");
  }
  if (setting.section == "[Unit]" && value.find(units::kOurUnit) != std::string::npos) {
    return cat(setting.key, "= names ", units::kOurUnit);
  }
  return "";
}

bool is_our_own(const Setting& setting) {
  return setting.key == "ExecStart" || std::ranges::count(kCannotCarry, setting.key) != 0 ||
         std::ranges::any_of(kOurOwn, [&](auto name) { return setting.key.starts_with(name); });
}

void add_note(std::vector<std::string>& notes, const std::string& path, std::string_view what,
              const std::set<std::string>& keys) {
  if (!keys.empty()) notes.push_back(cat(path, what, join({keys.begin(), keys.end()}, ", ")));
}

}  // namespace

Result<CarriedSettings> carry_over(const std::vector<UnitFile>& files,
                                   const config::Layout& layout) {
  CarriedSettings carried;
  bool confined = false;
  for (const UnitFile& file : files) {
    std::set<std::string> taken;
    std::set<std::string> left;
    std::string section;
    for (const Setting& setting : settings_in(file.text)) {
      const bool applies = setting.section == "[Unit]" || setting.section == "[Service]";
      if (!applies && !setting.key.empty()) continue;
      if (file.packaged && std::ranges::count(kFromPackages, setting.key) == 0) continue;
      if (const std::string obstacle = obstacle_in(setting); !obstacle.empty()) {
        return fail(file.path, ':', setting.line, ": ", obstacle,
                    ". Put what it does into Salt's config or into ", kOurDropIns,
                    ", remove the line, and try again");
      }
      if (setting.key.empty()) continue;
      (is_our_own(setting) ? left : taken).insert(printable(setting.key));
      if (is_our_own(setting)) continue;
      if (section.empty()) carried.drop_in += cat("\n# From ", printable(file.path), '\n');
      if (section != setting.section) carried.drop_in += setting.section + '\n';
      section = setting.section;
      carried.drop_in += cat(setting.key, '=', with_salts_name(setting.value, layout), '\n');
      confined = confined || std::ranges::count(kConfining, setting.key) != 0;
    }
    add_note(carried.notes, file.path, ": carried over: ", taken);
    add_note(carried.notes, file.path, ": holdfast has its own: ", left);
  }
  if (confined) {
    carried.drop_in +=
        "\n[Service]\nStateDirectory=holdfast\nStateDirectoryMode=0700\n"
        "RuntimeDirectory=holdfast\nRuntimeDirectoryPreserve=yes\n";
  }
  if (!carried.drop_in.empty()) {
    carried.drop_in.insert(0,
                           "# Copied by `holdfast adopt`; `holdfast adopt --revert` removes it.\n");
  }
  return carried;
}

Result<CarriedSettings> read_salts_settings(const config::Layout& layout) {
  auto unit = units::properties(layout.unit(), "FragmentPath,DropInPaths");
  std::vector<std::string> paths;
  const std::string& fragment = unit["FragmentPath"];
  if (!fragment.empty()) paths.push_back(fragment);
  // A name may hold a space, but only a whole path begins with a slash.
  const std::string drop_ins = cat(' ', unit["DropInPaths"]);
  for (size_t from = drop_ins.find(" /"); from != std::string::npos;) {
    const size_t to = drop_ins.find(" /", from + 1);
    std::string path = drop_ins.substr(from + 1, to - from - 1);
    // Those of service.d apply to holdfast as they are.
    if (!parent_directory(path).ends_with("/service.d")) paths.push_back(std::move(path));
    from = to;
  }

  std::vector<UnitFile> files;
  bool world_readable = true;
  for (std::string& path : paths) {
    struct stat status {};
    if (stat(path.c_str(), &status) != 0) return fail_errno("cannot read ", path);
    // A link to /dev/null masks a drop-in.
    if (!S_ISREG(status.st_mode)) continue;
    Result<std::string> text = read_file(path, kLargestUnitFile);
    if (!text) return pass_on(text);
    world_readable = world_readable && (status.st_mode & S_IROTH) != 0;
    const bool packaged = path == fragment && !path.starts_with("/etc/");
    files.push_back({std::move(path), std::move(*text), packaged});
  }
  Result<CarriedSettings> carried = carry_over(files, layout);
  if (carried) carried->world_readable = world_readable;
  return carried;
}

Result<> install_settings(const CarriedSettings& settings) {
  const std::string path = cat(kOurDropIns, kCarriedFile);
  if (settings.drop_in.empty()) {
    if (unlink(path.c_str()) != 0 && errno != ENOENT) return fail_errno("cannot remove ", path);
    return {};
  }
  return make_directories(kOurDropIns, 0755).and_then([&] {
    return replace_file(path, settings.drop_in, settings.world_readable ? 0644 : 0600);
  });
}

}  // namespace holdfast::adopt
