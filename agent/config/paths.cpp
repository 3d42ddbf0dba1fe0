#include "agent/config/paths.h"

#include <algorithm>
#include <system_error>

#include "agent/config/layout.h"

namespace holdfast::config {

std::filesystem::path tidy_path(const std::filesystem::path& path) {
  std::error_code no_working_directory;
  const auto tidy = std::filesystem::absolute(path, no_working_directory).lexically_normal();
  if (!tidy.has_relative_path()) return "/";
  return tidy.has_filename() ? tidy : tidy.parent_path();
}

std::filesystem::path under_root(const Config& config, const std::string& path) {
  const std::string written = config.text("root_dir");
  const std::string root = tidy_path(written.empty() ? "/" : written);
  return tidy_path(path.starts_with(root + "/") ? path : cat(root, "/", path));
}

Paths resolve_paths(const Config& config, const std::filesystem::path& directory,
                    std::string_view id) {
  const std::vector<std::string> per_id = config.texts("append_minionid_config_dirs");
  const auto as_written = [&](std::string_view key) {
    std::filesystem::path path = config.text(key);
    if (key == "pki_dir" && !config.is_set(key)) path = layout_of(directory).pki_dir();
    if (std::ranges::count(per_id, key) == 0) return path.string();
    if (key == "pidfile") return (path.parent_path() / "salt" / id / path.filename()).string();
    return (path / id).string();
  };
  const std::string cachedir = as_written("cachedir");
  std::string sock_dir = config.text("sock_dir");
  // Salt's guard against the limit on the length of a socket's path.
  if (sock_dir.size() > cachedir.size() + 10) sock_dir = cachedir + "/.salt-unix";

  Paths paths{.config_dir = directory,
              .root_dir = under_root(config, "/"),
              .pki_dir = under_root(config, as_written("pki_dir")),
              .cachedir = under_root(config, cachedir),
              .sock_dir = under_root(config, sock_dir),
              .pidfile = under_root(config, as_written("pidfile")),
              .state_dir = config.path("paths.state_dir"),
              .run_dir = config.path("paths.run_dir")};
  const std::string log_file = config.text("log_file");
  if (log_file.starts_with("file:///dev/log")) {
    paths.log_file = "file:///dev/log";
  } else if (log_file.find("://") == std::string::npos) {
    paths.log_file = config.path("log_file");
  }
  return paths;
}

}  // namespace holdfast::config
