#include "agent/daemon/run_as.h"

#include <pwd.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>

#include "agent/config/last_good.h"
#include "base/file.h"
#include "base/log.h"
#include "base/log_queue.h"
#include "base/trusted_path.h"
#include "base/user.h"

namespace holdfast {
namespace {

// Only a tree that is still root's is walked, and its top goes last: inside one that the user can
// already enter, links could lead root anywhere.
Result<> hand_over(const std::filesystem::path& path, const passwd& user) {
  const UniqueFd opened = open_trusted_path(path);
  struct stat status {};
  if (!opened || fstat(opened.get(), &status) != 0 || status.st_uid != 0) return {};
  const bool directory = S_ISDIR(status.st_mode);
  if (!directory && (!S_ISREG(status.st_mode) || status.st_nlink != 1)) return {};

  const std::string top = cat("/proc/self/fd/", opened.get());
  std::error_code error;
  if (directory) {
    chmod(top.c_str(), 0700);
    for (std::filesystem::recursive_directory_iterator entry(top, error), end;
         !error && entry != end; entry.increment(error)) {
      if (std::ranges::count(config::kLastGoodFiles, entry->path().filename()) > 0) continue;
      if (lchown(entry->path().c_str(), user.pw_uid, user.pw_gid) != 0) {
        return fail_errno("cannot give ", path.string(), entry->path().string().substr(top.size()),
                          " to ", user.pw_name);
      }
    }
  }
  if (error) return fail("cannot list ", path.string(), ": ", error.message());
  if (chown(top.c_str(), user.pw_uid, user.pw_gid) != 0 ||
      (directory && chmod(top.c_str(), status.st_mode & 07777U) != 0)) {
    return fail_errno("cannot give ", path.string(), " to ", user.pw_name);
  }
  return {};
}

Result<> become(const std::string& name, const config::Paths& paths, int pid_file) {
  const passwd* user = getpwnam(name.c_str());
  if (user == nullptr) return fail("there is no user ", printable(name));
  if (user->pw_uid == geteuid()) return {};
  if (geteuid() != 0) return fail("only root can switch to ", name);

  for (const auto& directory :
       {paths.pki_dir, paths.cachedir, paths.sock_dir, paths.state_dir, paths.run_dir}) {
    if (auto made = make_directories(directory, 0700); !made) return made;
    if (auto given = hand_over(directory, *user); !given) return given;
  }
  // The log's thread makes the file, which the user may not be allowed to.
  log::flush(10s);
  if (auto given = hand_over(paths.log_file, *user); !given) return given;
  // An upgrade of Salt's package gives the keys and the cache to whoever owns the pid file.
  if (pid_file >= 0 && fchown(pid_file, user->pw_uid, user->pw_gid) != 0) {
    log::warning("cannot give ", paths.pidfile.string(), " to ", name);
  }

  setenv("HOME", user->pw_dir, 1);
  setenv("USER", user->pw_name, 1);
  setenv("LOGNAME", user->pw_name, 1);
  return switch_to_user(*user);
}

}  // namespace

Result<> run_as_configured(const config::Config& config, int pid_file) {
  if (const std::string user = config.text("user"); !user.empty()) {
    if (const auto became = become(user, config.paths(), pid_file); !became) {
      return fail(config.origin("user").describe(), ": user: ", became.error().message);
    }
  }
  if (config.is_set("umask")) umask(static_cast<mode_t>(config.integer("umask")));
  return {};
}

}  // namespace holdfast
