#include "agent/cli/adopt/services.h"

#include "base/file.h"
#include "base/io/run_program.h"

namespace holdfast::adopt {
namespace {

// It waits for several of systemd's jobs in turn.
constexpr Duration kSwitchLimit = 10min;

Result<> run_switch(const char* step) {
  std::string script = program_directory() + "/../libexec/holdfast/switch";
  // A job has removed the package, and this process outlives it.
  if (!path_exists(script)) script = cat(kOurDropIns, "/switch");
  const Result<io::Finished> finished = io::run_to_end({"/bin/sh", script, step}, kSwitchLimit);
  if (!finished) return pass_on(finished);
  if (finished->status.code == 0 && finished->status.signal == 0) return {};
  const std::string_view said = trim(finished->errors);
  return said.empty() ? fail(script, " failed") : fail(said);
}

}  // namespace

bool stand_in_is_installed() { return run_switch("is-adopted").has_value(); }
Result<> refresh_stand_in() { return run_switch("refresh"); }
Result<> switch_to_holdfast() { return run_switch("to-holdfast"); }
Result<> switch_to_salt() { return run_switch("to-salt"); }

}  // namespace holdfast::adopt
