#include "agent/config/layout.h"

#include <algorithm>
#include <system_error>

#include "agent/config/paths.h"
#include "base/file.h"
#include "base/text.h"

namespace holdfast::config {

std::string Layout::unit() const { return cat(name, ".service"); }

std::string Layout::pki_dir() const { return cat(config_dir, "/pki/minion"); }

const Layout& layout_of(const std::filesystem::path& config_dir) {
  // It may be named by a link, such as kConfigLink.
  std::error_code absent;
  const bool bundle = tidy_path(config_dir) == kBundleLayout.config_dir ||
                      std::filesystem::equivalent(config_dir, kBundleLayout.config_dir, absent);
  return bundle ? kBundleLayout : kSaltLayout;
}

bool names_a_minion(std::string_view word) {
  return std::ranges::count(kLayouts, word.substr(word.rfind('/') + 1), &Layout::name) != 0;
}

std::filesystem::path default_directory(const std::string& root) {
  std::error_code no_link;
  const std::filesystem::path linked =
      std::filesystem::read_symlink(cat(root, kConfigLink), no_link);
  if (!no_link) return tidy_path(std::filesystem::path(kConfigLink).parent_path() / linked);

  // Not holdfast.toml, which holdfast's own package puts into Salt's directory.
  const auto is_set_up = [&root](const Layout& layout) {
    return std::ranges::any_of(
        std::array{"/minion", "/minion.d", "/minion_id", "/pki/minion"},
        [&](auto name) { return path_exists(cat(root, layout.config_dir, name)); });
  };
  return (!is_set_up(kSaltLayout) && is_set_up(kBundleLayout) ? kBundleLayout : kSaltLayout)
      .config_dir;
}

}  // namespace holdfast::config
