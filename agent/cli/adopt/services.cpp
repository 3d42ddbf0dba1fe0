#include "agent/cli/adopt/services.h"

#include "base/file.h"
#include "base/io/run_program.h"

namespace holdfast::adopt {
namespace {

// It waits for several of systemd's jobs in turn.
constexpr Duration kSwitchLimit = 10min;

// Gives what it prints.
Result<std::string> run_switch(const char* step, const std::string& salts_unit = "") {
  std::string script = program_directory() + "/../libexec/holdfast/switch";
  // A job has removed the package, and this process outlives it.
  if (!path_exists(script)) script = cat(kOurDropIns, "/switch");
  const Result<io::Finished> finished =
      io::run_to_end({"/bin/sh", script, step, salts_unit}, kSwitchLimit);
  if (!finished) return pass_on(finished);
  if (finished->status.code == 0 && finished->status.signal == 0)
    return std::string(trim(finished->output));
  const std::string_view said = trim(finished->errors);
  return said.empty() ? fail(script, " failed") : fail(said);
}

Result<> take_step(const char* step, const std::string& salts_unit = "") {
  if (const auto taken = run_switch(step, salts_unit); !taken) return pass_on(taken);
  return {};
}

}  // namespace

std::string adopted_unit() { return run_switch("adopted-unit").value_or(""); }
Result<> refresh_stand_in() { return take_step("refresh"); }
Result<> switch_to_holdfast(const std::string& salts_unit) {
  return take_step("to-holdfast", salts_unit);
}
Result<> switch_to_salt(const std::string& salts_unit) { return take_step("to-salt", salts_unit); }
Result<> try_salt(const std::string& salts_unit) { return take_step("try-salt", salts_unit); }
Result<> keep_salt(const std::string& salts_unit) { return take_step("keep-salt", salts_unit); }

}  // namespace holdfast::adopt
