#include "agent/cli/adopt/services.h"

#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <optional>
#include <thread>
#include <tuple>

#include "base/file.h"
#include "base/io/process.h"
#include "base/io/stream.h"

namespace holdfast::adopt {
namespace {

// Twice what systemd gives a service to stop.
constexpr Duration kProgramLimit = 3min;
constexpr size_t kMaxProgramOutput = 65536;
// A salt-minion that cannot run ends within this time, though systemd has called it started.
constexpr Duration kSaltSettleTime = 5s;

constexpr const char* kStandInPath = "/etc/systemd/system/salt-minion.service";
constexpr const char* kSetAsidePath = "/etc/systemd/system/salt-minion.service.before-holdfast";
constexpr const char* kDropInPath = "/etc/systemd/system/holdfast.service.d/adopted.conf";
constexpr std::string_view kMark =
    "# Written by `holdfast adopt`; `holdfast adopt --revert` removes it.\n";

// Not an alias: salt-minion's drop-ins would apply to holdfast, and whatever stops salt-minion (the
// removal of its package, for one) would cut the machine off. When holdfast pulls this unit in, it
// is not active yet, so try-restart does nothing.
constexpr std::string_view kStandIn = R"([Unit]
Description=Stand-in for salt-minion: restarting it restarts holdfast
Wants=holdfast.service
Before=holdfast.service
StartLimitIntervalSec=0

[Service]
Type=oneshot
RemainAfterExit=yes
ExecStart=systemctl --no-block try-restart holdfast.service
ExecReload=systemctl --no-block reload holdfast.service
)";

constexpr std::string_view kDropIn = R"([Unit]
Wants=salt-minion.service

[Service]
# salt-minion.service is now a stand-in, so it no longer matters whether it is enabled.
ExecCondition=
)";

template <typename... Words>
Result<> systemctl(const Words&... words) {
  if (const auto done = run_program({"systemctl", words...}); !done) return pass_on(done);
  return {};
}

Result<> move_unit(const char* from, const char* to) {
  if (std::rename(from, to) != 0 && errno != ENOENT) return fail_errno("cannot move ", from);
  return {};
}

Result<> install_stand_in() {
  Result<> done = make_directories(parent_directory(kDropInPath), 0755);
  if (done) done = replace_file(kDropInPath, cat(kMark, kDropIn), 0644);
  if (done && !stand_in_is_installed()) done = move_unit(kStandInPath, kSetAsidePath);
  if (done) done = replace_file(kStandInPath, cat(kMark, kStandIn), 0644);
  return done ? systemctl("daemon-reload") : done;
}

Result<> remove_stand_in() {
  if (stand_in_is_installed()) {
    std::ignore = systemctl("stop", kSaltUnit);
    if (unlink(kStandInPath) != 0) return fail_errno("cannot remove ", kStandInPath);
  }
  if (auto restored = move_unit(kSetAsidePath, kStandInPath); !restored) return restored;
  if (unlink(kDropInPath) != 0 && errno != ENOENT) return fail_errno("cannot remove ", kDropInPath);
  rmdir(parent_directory(kDropInPath).c_str());
  return systemctl("daemon-reload");
}

}  // namespace

Result<std::string> run_program(const std::vector<std::string>& command) {
  auto pipe = io::make_pipe();
  if (!pipe) return pass_on(pipe);
  io::Loop loop;
  std::optional<io::ExitStatus> exit;
  // In a session of its own, so that a Ctrl-C or a lost terminal does not end it half-way.
  const auto process =
      io::Process::spawn(loop,
                         {.program = command.front(),
                          .arguments = command,
                          .descriptors = {-1, pipe->second.get(), pipe->second.get()},
                          .new_session = true},
                         [&exit](io::ExitStatus status) { exit = status; });
  if (!process) return pass_on(process);
  pipe->second.reset();
  std::string output;
  bool closed = false;
  const auto keep = [&output](std::string_view bytes) {
    output += bytes.substr(0, kMaxProgramOutput - output.size());
  };
  const io::Stream stream(loop, std::move(pipe->first),
                          {.on_data = keep, .on_end = [&closed](const auto&) { closed = true; }});
  loop.run_until([&] { return exit && closed; }, kProgramLimit);
  if (!exit) {
    process->signal_group(SIGKILL);
    return fail('`', join(command, " "), "` did not end in ", seconds_text(kProgramLimit));
  }
  if (exit->code != 0 || exit->signal != 0) {
    return fail('`', join(command, " "), "` failed: ", trim(output));
  }
  return std::string(trim(output));
}

std::string unit_property(const std::string& unit, std::string_view property) {
  // Not --value, which old releases lack; and a warning may come with it.
  const std::string label = cat(property, '=');
  const std::string shown =
      run_program({"systemctl", "show", cat("--property=", property), unit}).value_or("");
  for (const std::string_view line : split(shown, "\n")) {
    if (line.starts_with(label)) return std::string(line.substr(label.size()));
  }
  return "";
}

bool stand_in_is_installed() {
  return read_file(kStandInPath, kMaxProgramOutput).value_or("").starts_with(kMark);
}

Result<> switch_to_holdfast() {
  // Our unit does not start while salt-minion's is enabled.
  Result<> done = systemctl("enable", kOurUnit);
  if (done && !stand_in_is_installed() && unit_property(kSaltUnit, "LoadState") == "loaded") {
    done = systemctl("stop", kSaltUnit);
    if (done) done = systemctl("disable", kSaltUnit);
  }
  if (done) done = install_stand_in();
  return done ? systemctl("restart", kOurUnit) : done;
}

Result<> switch_to_salt() {
  // The rest is tried whatever fails, for all that counts is that salt-minion runs in the end. Our
  // own unit may be gone already, with its package.
  const Result<> removed = remove_stand_in();
  const Result<> enabled = systemctl("enable", kSaltUnit);
  std::ignore = systemctl("stop", kOurUnit);
  std::ignore = systemctl("reset-failed", kSaltUnit);
  if (!removed) return pass_on(removed);
  if (auto started = systemctl("start", kSaltUnit); !started) return started;
  const std::string pid = unit_property(kSaltUnit, "MainPID");
  std::this_thread::sleep_for(kSaltSettleTime);
  if (unit_property(kSaltUnit, "ActiveState") != "active" ||
      unit_property(kSaltUnit, "MainPID") != pid) {
    return fail(kSaltUnit, " did not stay up");
  }
  if (!enabled) return pass_on(enabled);
  std::ignore = systemctl("disable", kOurUnit);
  return {};
}

}  // namespace holdfast::adopt
