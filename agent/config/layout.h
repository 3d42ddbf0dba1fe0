// The two ways in which a minion is packaged: Salt's own, onedir or not, and Uyuni's bundle. A
// machine may have both, each with its own master or with one key between them.
#pragma once

#include <array>
#include <filesystem>
#include <string>
#include <string_view>

namespace holdfast::config {

struct Layout {
  std::string_view name;        // Of its program and its unit.
  std::string_view config_dir;  // Its key and its cached id are here too, whatever -c says.
  std::string_view pidfile;     // As its package has it.
  std::string_view python;      // Empty if it has to be looked for.

  [[nodiscard]] std::string unit() const;
  [[nodiscard]] std::string pki_dir() const;

  bool operator==(const Layout&) const = default;
};

inline constexpr Layout kSaltLayout{"salt-minion", "/etc/salt", "/var/run/salt-minion.pid", ""};
inline constexpr Layout kBundleLayout{"venv-salt-minion", "/etc/venv-salt-minion",
                                      "/var/run/venv-salt-minion.pid",
                                      "/usr/lib/venv-salt-minion/bin/python"};
inline constexpr std::array kLayouts{kSaltLayout, kBundleLayout};

// A link to the config directory. packaging/scripts/switch makes it when the bundle is adopted.
inline constexpr std::string_view kConfigLink = "/etc/holdfast-config";

// Every directory but the bundle's goes by Salt's rules.
[[nodiscard]] const Layout& layout_of(const std::filesystem::path& config_dir);

// Whether this word of a command line is either minion's program.
[[nodiscard]] bool names_a_minion(std::string_view word);

// When none is named: where kConfigLink leads; else the bundle's, if only the bundle has been set
// up; else Salt's. Tests give another `root` to look under.
[[nodiscard]] std::filesystem::path default_directory(const std::string& root = "");

}  // namespace holdfast::config
