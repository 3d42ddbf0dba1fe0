#include "agent/cli/adopt/same_id.h"

#include "agent/config/text_file.h"
#include "agent/daemon/python_options.h"
#include "agent/python/installation.h"
#include "base/io/run_program.h"

namespace holdfast::adopt {
namespace {

// The answer is marked, since Salt's warnings come the same way. The working directory must not be
// searched for modules.
constexpr std::string_view kIdMark = "\nid=";
constexpr const char* kAskForId =
    "import sys; sys.path = [p for p in sys.path if p]; import salt.config; "
    "id = salt.config.minion_config(sys.argv[1])['id']; print('.\\nid=' + id, flush=True)";

// Nothing without Salt, or if it cannot read the files: then no salt-minion runs on them.
std::optional<std::string> salts_id(const config::Config& config) {
  python::Options options = python_options(config);
  options.enabled = true;
  const auto found = python::find_installation(options);
  if (!found) return std::nullopt;
  const std::string output =
      io::run_program({found->python, "-X", "utf8", "-c", kAskForId, config.paths().main_file})
          .value_or("");
  const std::size_t mark = output.rfind(kIdMark);
  if (mark == std::string::npos) return std::nullopt;
  return std::string(split(output.substr(mark + kIdMark.size()), "\n").front());
}

}  // namespace

Result<> check_same_id(const config::Config& config) {
  const std::string& file = config.id_origin().file;
  if (file.ends_with("/minion_id") && config::starts_with_byte_order_mark(file)) {
    return fail(file,
                " starts with a byte-order mark. Salt takes that for a part of the id and holdfast "
                "does not, so the switch would change the id. Save the file without the mark, "
                "restart salt-minion and accept its key; or keep the id with `id: \"\\uFEFF",
                config.id(), "\"` in the config");
  }
  const std::optional<std::string> salts = salts_id(config);
  if (!salts || *salts == config.id()) return {};
  return fail("the switch would change the id from ", config::quote(*salts), " to ",
              config::quote(config.id()),
              "; set `id` in Salt's files, in quotes, and not in holdfast.toml");
}

}  // namespace holdfast::adopt
