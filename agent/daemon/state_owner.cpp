#include "agent/daemon/state_owner.h"

#include <array>
#include <cstdio>

#include "agent/wire/msgpack.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/log.h"

namespace holdfast {
namespace {

constexpr int kOwnerVersion = 1;
constexpr size_t kLargestOwnerRecord = size_t{64} << 20U;
constexpr std::string_view kOwnerFile = "owner";
// Release 0.1 kept no owner file, but named the minion in this one.
constexpr std::string_view kProfilesFile = "profiles";
constexpr std::string_view kAsideMark = ".other-minion-";
// By name, since the directory may hold others' files too. Those that name the owner are last, so
// that a crash half way leaves the rest to the next start. A dash ends a prefix.
constexpr auto kStateFiles = std::to_array<std::string_view>(
    {"spool", "results", "engines", "history", "downloads", "blackout-", "has-had-resources",
     "dropping", kProfilesFile, kOwnerFile});

Value record_in(const std::string& state_dir, std::string_view name) {
  const std::string bytes = read_file(cat(state_dir, '/', name), kLargestOwnerRecord).value_or("");
  return wire::unpack(bytes).value_or(Value());
}

// Renamed in place, which a full disk allows.
Result<> set_state_aside(const std::string& state_dir, const std::string& suffix) {
  const Result<std::vector<std::string>> paths = state_files(state_dir);
  if (!paths) return pass_on(paths);
  for (const std::string& path : *paths) {
    if (path.find(kAsideMark, state_dir.size()) != std::string::npos) continue;
    if (std::rename(path.c_str(), (path + suffix).c_str()) != 0) {
      return fail_errno("cannot rename ", path);
    }
    if (auto synced = sync_directory(state_dir); !synced) return synced;
  }
  return {};
}

}  // namespace

Result<std::vector<std::string>> state_files(const std::string& state_dir) {
  const Result<std::vector<std::string>> names = list_directory(state_dir);
  if (!names && names.error().code != ENOENT) return pass_on(names);
  std::vector<std::string> paths;
  for (const std::string_view ours : kStateFiles) {
    for (const std::string& name : names.value_or(std::vector<std::string>())) {
      const std::string_view stem = std::string_view(name).substr(0, name.find(kAsideMark));
      if (ours.ends_with('-') ? stem.starts_with(ours) : stem == ours) {
        paths.push_back(cat(state_dir, '/', name));
      }
    }
  }
  return paths;
}

Result<> take_over_state(const std::string& state_dir, const std::string& id) {
  const Value record = record_in(state_dir, kOwnerFile);
  const bool recorded = !record["id"].text().empty();
  const std::string owner(recorded ? record["id"].text()
                                   : record_in(state_dir, kProfilesFile)["id"].text());
  if (!owner.empty() && owner != id) {
    const std::string suffix = cat(kAsideMark, wall_now().time_since_epoch().count());
    if (const Result<> moved = set_state_aside(state_dir, suffix); !moved) {
      return fail(state_dir, " holds the jobs and results of minion ", printable(owner), ", and ",
                  moved.error().message, ". Mend the disk, or run `holdfast reset`");
    }
    log::warning("This machine was minion ", printable(owner), ". Its waiting jobs and unsent ",
                 "results are set aside, as ", state_dir, "/*", suffix, "; remove them at will");
  } else if (recorded) {
    return {};
  }
  const Value content = Value::map({{"version", kOwnerVersion}, {"id", id}});
  const auto written = replace_file(cat(state_dir, '/', kOwnerFile), wire::pack(content), 0600);
  // A broken disk must not cost the connection.
  if (!written) log::warning("cannot record whose state this is: ", written.error().message);
  return {};
}

}  // namespace holdfast
