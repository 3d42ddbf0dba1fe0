#include "agent/operator/hooks/hook_files.h"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <filesystem>

#include "base/file.h"
#include "base/log.h"

namespace holdfast::hooks {
namespace {

constexpr int kMaxHookLinks = 40;

bool is_leftover(std::string_view name) {
  constexpr auto kEndings = std::to_array<std::string_view>(
      {"~", ".bak", ".orig", ".disabled", ".rpmnew", ".rpmsave", ".rpmorig"});
  return name.starts_with('.') || name.find(".dpkg-") != std::string_view::npos ||
         std::ranges::any_of(kEndings, [name](auto ending) { return name.ends_with(ending); });
}

// Every step counts: whoever may write to a directory on the way can put another file there.
Result<> check_steps(const std::filesystem::path& path, int& links) {
  std::filesystem::path reached;
  for (const auto& step : path) {
    reached /= step;
    struct stat status {};
    if (lstat(reached.c_str(), &status) != 0) return fail_errno("cannot read ", reached.string());
    if (status.st_uid != 0 && status.st_uid != geteuid()) {
      return fail(reached.string(), " belongs to user ", status.st_uid);
    }
    if (S_ISLNK(status.st_mode)) {
      std::error_code error;
      const auto target = std::filesystem::read_symlink(reached, error);
      if (error || ++links > kMaxHookLinks) return fail("cannot follow ", reached.string());
      if (auto ours = check_steps(reached.parent_path() / target, links); !ours) return ours;
      continue;
    }
    // In a directory like /tmp, others cannot replace what is ours.
    const bool sticky = S_ISDIR(status.st_mode) && (status.st_mode & S_ISVTX) != 0;
    if ((status.st_mode & (S_IWGRP | S_IWOTH)) != 0 && !sticky) {
      return fail(reached.string(), " is writable by others (chmod go-w mends that)");
    }
  }
  return {};
}

}  // namespace

Result<std::vector<std::string>> list_hooks(const std::string& directory) {
  const auto names = list_directory(directory);
  std::vector<std::string> hooks;
  if (!names) return names.error().code == ENOENT ? Result<decltype(hooks)>(hooks) : pass_on(names);
  for (const std::string& name : *names) {
    const std::string path = cat(directory, '/', name);
    struct stat status {};
    if (is_leftover(name)) continue;
    if (stat(path.c_str(), &status) == 0 && S_ISREG(status.st_mode) &&
        (status.st_mode & (S_IXUSR | S_IXGRP | S_IXOTH)) != 0) {
      hooks.push_back(path);
    } else {
      log::info("hook ", path, " is skipped: it is no executable file");
    }
  }
  return hooks;
}

Result<> check_hook_is_ours(const std::string& path) {
  // Sticky or not: others could add a hard link to any program of root's.
  const std::string directory = parent_directory(path);
  struct stat status {};
  if (stat(directory.c_str(), &status) == 0 && (status.st_mode & (S_IWGRP | S_IWOTH)) != 0) {
    return fail(directory, " is writable by others (chmod go-w mends that)");
  }
  int links = 0;
  return check_steps(path, links);
}

}  // namespace holdfast::hooks
