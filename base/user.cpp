#include "base/user.h"

#include <grp.h>
#include <sys/stat.h>
#include <unistd.h>

namespace holdfast {

Result<> switch_to_user(const passwd& user) {
  // Looking up the groups may overwrite what getpwnam() returned.
  const std::string name = user.pw_name;
  const uid_t uid = user.pw_uid;
  const gid_t gid = user.pw_gid;
  if (initgroups(name.c_str(), gid) != 0 || setgid(gid) != 0 || setuid(uid) != 0) {
    return fail_errno("cannot switch to ", name);
  }
  return {};
}

Result<> switch_to_owner_of(const std::string& path) {
  struct stat status {};
  if (stat(path.c_str(), &status) != 0) return fail_errno("cannot look at ", path);
  if (status.st_uid == geteuid()) return {};
  if (const passwd* user = getpwuid(status.st_uid)) return switch_to_user(*user);
  // A deleted account has no groups, and the directory's own may be root's.
  constexpr gid_t kNoGroup = 65534;
  if (setgroups(0, nullptr) != 0 || setgid(kNoGroup) != 0 || setuid(status.st_uid) != 0)
    return fail_errno("cannot switch to the owner of ", path);
  return {};
}

}  // namespace holdfast
