#include "agent/cli/adopt/same_minion.h"

#include "agent/config/text_file.h"
#include "agent/daemon/python_options.h"
#include "agent/python/installation.h"
#include "base/io/run_program.h"

namespace holdfast::adopt {
namespace {

// The answer is marked, since Salt's warnings come the same way. The working directory must not be
// searched for modules.
constexpr const char* kAskForOptions =
    "import sys; sys.path = [p for p in sys.path if p]; import salt.config; "
    "opts = salt.config.minion_config(sys.argv[1]); "
    "print('.', *(key + '=' + opts[key] for key in sys.argv[2:]), sep='\\n', flush=True)";

// Empty without Salt, or if it cannot read the files: then no salt-minion runs on them.
std::string ask_salt(const config::Config& config) {
  python::Options options = python_options(config);
  options.enabled = true;
  const auto found = python::find_installation(options);
  if (!found) return "";
  return io::run_program({found->python, "-X", "utf8", "-c", kAskForOptions,
                          config.paths().main_file, "id", "pki_dir", "cachedir", "sock_dir",
                          "pidfile"})
      .value_or("");
}

std::optional<std::string> salts_option(const std::string& answer, std::string_view key) {
  const std::string mark = cat('\n', key, '=');
  const std::size_t at = answer.rfind(mark);
  if (at == std::string::npos) return std::nullopt;
  return std::string(split(answer.substr(at + mark.size()), "\n").front());
}

// A package of Salt can be built with defaults of its own.
Result<> check_same_defaults(const config::Config& config, const std::string& answer) {
  if (config.is_set("root_dir")) return {};
  const config::Paths& paths = config.paths();
  for (const auto& [key, ours] :
       {std::pair{"pki_dir", paths.pki_dir}, std::pair{"cachedir", paths.cachedir},
        std::pair{"sock_dir", paths.sock_dir}, std::pair{"pidfile", paths.pidfile}}) {
    const std::optional<std::string> salts = salts_option(answer, key);
    if (!salts || config.is_set(key)) continue;
    std::error_code unreadable;
    if (std::filesystem::weakly_canonical(*salts, unreadable) !=
        std::filesystem::weakly_canonical(ours, unreadable)) {
      return fail("this Salt's default for ", key, " is not holdfast's, ", ours.string(), ". Add `",
                  key, ": ", printable(*salts), "` to Salt's config");
    }
  }
  return {};
}

}  // namespace

Result<> check_same_minion(const config::Config& config) {
  const std::string& file = config.id_origin().file;
  if (file.ends_with("/minion_id") && config::starts_with_byte_order_mark(file)) {
    return fail(file,
                " starts with a byte-order mark. Salt takes that for a part of the id and holdfast "
                "does not, so the switch would change the id. Save the file without the mark, "
                "restart salt-minion and accept its key; or keep the id with `id: \"\\uFEFF",
                config.id(), "\"` in the config");
  }
  const std::string answer = ask_salt(config);
  const std::optional<std::string> salts = salts_option(answer, "id");
  if (!salts || *salts == config.id()) return check_same_defaults(config, answer);
  return fail("the switch would change the id from ", config::quote(*salts), " to ",
              config::quote(config.id()),
              "; set `id` in Salt's files, in quotes, and not in holdfast.toml");
}

}  // namespace holdfast::adopt
