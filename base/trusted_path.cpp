#include "base/trusted_path.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <climits>

namespace holdfast {
namespace {

UniqueFd open_steps(std::string_view path, UniqueFd from, int& links_left) {
  if (path.starts_with('/')) from.reset(open("/", O_PATH | O_CLOEXEC));
  for (const std::string_view step : split(path, "/")) {
    if (step.empty() || !from) continue;
    UniqueFd next(openat(from.get(), std::string(step).c_str(), O_PATH | O_NOFOLLOW | O_CLOEXEC));
    struct stat status {};
    if (!next || fstat(next.get(), &status) != 0) return {};
    if (S_ISLNK(status.st_mode)) {
      std::array<char, PATH_MAX> target{};
      if ((status.st_uid != 0 && status.st_uid != geteuid()) || --links_left < 0 ||
          readlinkat(next.get(), "", target.data(), target.size() - 1) <= 0) {
        errno = ELOOP;
        return {};
      }
      next = open_steps(target.data(), std::move(from), links_left);
    }
    from = std::move(next);
  }
  return from;
}

}  // namespace

UniqueFd open_trusted_path(const std::string& path) {
  int links_left = 40;
  return open_steps(path, UniqueFd(open(".", O_PATH | O_CLOEXEC)), links_left);
}

}  // namespace holdfast
