#include "agent/config/last_good.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <climits>

#include "agent/config/identity.h"
#include "agent/config/paths.h"
#include "agent/config/report.h"
#include "agent/config/settings.h"
#include "agent/config/sources.h"
#include "base/trusted_path.h"

namespace holdfast::config {
namespace {

// Refused files may no longer say where the state is. This file beside them does, unless the state
// is in its usual place.
std::filesystem::path signpost(const Paths& paths) {
  return paths.config_dir / ".holdfast-state-dir";
}

std::filesystem::path usual_state_dir(const Paths& paths) {
  return tidy_path(paths.config_dir / "../../var/lib/holdfast");
}

// The config's directory may be read-only, and the files usually do say.
void put_up_signpost(const Paths& paths) {
  if (paths.state_dir == usual_state_dir(paths)) {
    unlink(signpost(paths).c_str());
  } else if (read_file(signpost(paths), PATH_MAX).value_or("") != paths.state_dir) {
    std::ignore = replace_file(signpost(paths), paths.state_dir.string(), 0644);
  }
}

Result<Snapshot> load_last_good(const std::filesystem::path& state_dir) {
  Result<Snapshot> first = Snapshot::load(state_dir / kLastGoodFiles[0]);
  if (first || first.error().code == ENOTSUP) return first;
  Result<Snapshot> spare = Snapshot::load(state_dir / kLastGoodFiles[1]);
  return spare ? spare : first;
}

// A copy of a machine has the original's last good config, and must not pass for it.
Result<> check_identity(const Config& last_good) {
  const std::filesystem::path& directory = last_good.paths().config_dir;
  Findings ignored;
  const Config::Settings refused = read_settings(read_sources(directory, ignored), ignored);
  const auto named = refused.find("id");
  Findings findings;
  std::string id = find_identity(last_good, directory, "", findings).value;
  // A damaged minion_id file may be the very fault.
  if (!findings.errors().empty() && path_exists(id_file(last_good))) id = last_good.id();
  if (named != refused.end() && named->second.value != last_good.value("id")) {
    id = named->second.value.text();
  }
  if (id == last_good.id()) return {};
  return fail("it is that of minion ", quote(last_good.id()), ", and this is ", quote(id));
}

// One that is not ours alone is replaced: it may be a link to any file, or be open in any process.
Result<UniqueFd> open_own_file(int directory, const std::string& name) {
  constexpr int kFlags = O_RDWR | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC;
  UniqueFd file(openat(directory, name.c_str(), kFlags));
  struct stat status {};
  if (file && fstat(file.get(), &status) == 0 && status.st_uid == geteuid() &&
      status.st_mode == (S_IFREG | 0600U) && status.st_nlink == 1) {
    return file;
  }
  unlinkat(directory, name.c_str(), 0);
  file.reset(openat(directory, name.c_str(), kFlags | O_CREAT | O_EXCL, 0600));
  if (!file) return fail_errno("cannot write ", name);
  return file;
}

bool holds(const UniqueFd& file, std::string_view bytes) {
  std::string content(bytes.size() + 1, '\0');
  const ssize_t size = pread(file.get(), content.data(), content.size(), 0);
  return size == std::ssize(bytes) && content.starts_with(bytes);
}

}  // namespace

Result<Config> find_last_good(const Paths& paths, const Config::Settings& overrides) {
  const std::filesystem::path posted = read_file(signpost(paths), PATH_MAX).value_or("");
  for (const std::filesystem::path& state_dir : {posted, paths.state_dir, usual_state_dir(paths)}) {
    if (!state_dir.is_absolute() || !path_exists(state_dir / kLastGoodFiles[0])) continue;
    const Result<Snapshot> snapshot = load_last_good(state_dir);
    if (!snapshot) return pass_on(snapshot);
    // Another minion of this host may have its state there.
    if (snapshot->directory == paths.config_dir &&
        snapshot->main_file == main_file(paths.config_dir)) {
      return Config::restore(*snapshot, overrides);
    }
  }
  return tl::unexpected(Error{"there is none", ENOENT});
}

Result<Starting> starting_config(const std::filesystem::path& directory,
                                 const Config::Settings& overrides) {
  Result<Config> config = Config::load(directory, {}, overrides);
  const std::string refusal =
      config ? join(check_against_machine(*config).errors(), "\n") : config.error().message;
  if (refusal.empty()) return Starting{std::move(*config), ""};

  Result<Config> last_good = find_last_good(Config::locate(directory), overrides);
  const Result<> usable = last_good ? check_identity(*last_good) : pass_on(last_good);
  if (usable && check_against_machine(*last_good).errors().empty())
    return Starting{std::move(*last_good), refusal};
  // Its user may exist by the time that the start needs it, and else the start says so.
  if (config) return Starting{std::move(*config), ""};
  if (usable || usable.error().code == ENOENT) return fail(refusal);
  return fail(refusal, "\nthe last good config cannot stand in: ", usable.error().message);
}

Result<LastGoodStore> LastGoodStore::open(const Paths& paths) {
  if (const auto kept = load_last_good(paths.state_dir); !kept && kept.error().code == ENOTSUP) {
    return fail(kept.error().message, " and is left alone");
  }
  const UniqueFd directory = open_trusted_path(paths.state_dir);
  if (!directory) return fail_errno("cannot open ", paths.state_dir.string());
  LastGoodStore store;
  for (std::size_t i = 0; i < kLastGoodFiles.size(); ++i) {
    auto file = open_own_file(directory.get(), std::string(kLastGoodFiles.at(i)));
    if (!file) return fail(paths.state_dir.string(), ": ", file.error().message);
    store.files_.at(i) = std::move(*file);
  }
  put_up_signpost(paths);
  return store;
}

Result<> LastGoodStore::keep(std::string_view encoded_snapshot) const {
  for (const UniqueFd& file : files_) {
    if (holds(file, encoded_snapshot)) continue;
    if (ftruncate(file.get(), 0) == 0 && lseek(file.get(), 0, SEEK_SET) == 0 &&
        write_all(file.get(), encoded_snapshot) && fsync(file.get()) == 0) {
      continue;
    }
    auto failure = fail_errno("cannot write ", kLastGoodFiles[0]);
    for (const UniqueFd& each : files_) std::ignore = ftruncate(each.get(), 0);
    return failure;
  }
  return {};
}

}  // namespace holdfast::config
