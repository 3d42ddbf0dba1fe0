#include "agent/daemon/own_config.h"

#include <pwd.h>
#include <sys/stat.h>
#include <unistd.h>

#include "agent/config/proxy.h"
#include "base/log.h"
#include "base/trusted_path.h"

namespace holdfast {

void protect_own_config(const config::Config& config) {
  const std::string path = config.paths().config_dir / "holdfast.toml";
  const UniqueFd file = open_trusted_path(path);
  struct stat status {};
  if (!file || fstat(file.get(), &status) != 0 || !S_ISREG(status.st_mode)) return;
  if ((status.st_mode & S_IROTH) != 0) {
    const auto proxy = config::Proxy::parse(config.value("link.proxy").text());
    if (!proxy || proxy->credentials.empty()) return;
  }

  const std::string opened = cat("/proc/self/fd/", file.get());
  const std::string name = config.text("user");
  const passwd* user = name.empty() || geteuid() != 0 ? nullptr : getpwnam(name.c_str());
  // With a second link, it could be any file of root's.
  if (user != nullptr && status.st_gid == 0 && user->pw_gid != 0 && status.st_nlink == 1 &&
      (status.st_mode & S_IRGRP) != 0 && chown(opened.c_str(), status.st_uid, user->pw_gid) != 0) {
    log::warning("cannot let ", name, " read ", path);
  }
  if ((status.st_mode & S_IROTH) == 0) return;
  if (chmod(opened.c_str(), status.st_mode & 0770U) == 0) {
    log::warning(path, " holds a password, so it is no longer readable by all");
  } else {
    log::warning(path, " holds a password, and is readable by all: run `chmod o-r` on it");
  }
}

}  // namespace holdfast
