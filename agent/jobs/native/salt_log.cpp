#include "agent/jobs/native/salt_log.h"

#include <pwd.h>
#include <unistd.h>

#include <array>
#include <filesystem>

#include "base/io/environment.h"
#include "base/log.h"

namespace holdfast::jobs {
namespace {

// More than a line of the log holds. A command's output may be thousands of times that.
constexpr size_t kLongestExcerpt = size_t{16} << 10U;

std::string_view excerpt(const Value& text) { return text.text().substr(0, kLongestExcerpt); }

// The first word, as Python splits them. The rest of a command may be secret.
std::string_view program_of(const Job& job) {
  constexpr std::string_view kSpaces =
      " \t\n\v\f\r\x1c\x1d\x1e\x1f\u0085\u00A0\u1680\u2000\u2001\u2002\u2003\u2004\u2005\u2006"
      "\u2007\u2008\u2009\u200A\u2028\u2029\u202F\u205F\u3000";
  const std::string_view command = job.arguments().front().text();
  size_t begin = 0;
  for (size_t at = 0, length = 0; at < command.size(); at += length) {
    length = std::max<size_t>(1, utf8_sequence_length(command.substr(at)));
    if (kSpaces.find(command.substr(at, length)) == std::string_view::npos) continue;
    if (at > begin) return command.substr(begin, at - begin);
    begin = at + length;
  }
  return command.substr(begin);
}

// Where the runner takes a command. It may block.
std::string command_directory(const std::vector<std::string>& environment) {
  constexpr std::string_view kHome = "HOME=";
  const auto variable = std::ranges::find_if(
      environment, [kHome](std::string_view entry) { return entry.starts_with(kHome); });
  std::string home;
  if (variable != environment.end()) {
    home = variable->substr(kHome.size());
  } else {
    passwd entry{};
    passwd* user = nullptr;
    std::array<char, 4096> texts{};
    getpwuid_r(getuid(), &entry, texts.data(), texts.size(), &user);
    if (user != nullptr) home = user->pw_dir;
  }
  std::error_code absent;
  return access(home.c_str(), R_OK) == 0 && std::filesystem::is_directory(home, absent) ? home
                                                                                        : "/";
}

// A job that is answered at once has no attempt, and so no route.
bool takes(const Action& action, Route route) {
  return !action.attempt.name.empty() && action.attempt.route == route;
}

void log_arrival(const Job& job) {
  const Value& load = job.load();
  std::vector<std::string> several;
  for (const Value& function : load["fun"].items()) {
    several.push_back(cat('\'', function.text(), '\''));
  }
  const Value* user = load.find("user");
  log::info(user != nullptr ? cat("User ", user->is_nil() ? "None" : user->text(), ' ') : "",
            "Executing command ",
            several.empty() ? cat(job.function()) : cat('[', join(several, ", "), ']'),
            " with jid ", job.key().jid);
}

void log_start(const Action& action, minion::Groups& groups, const io::Mailbox& mailbox) {
  const Job& job = *action.job;
  log::info("Starting a new job ", job.key().jid, " with PID ",
            action.attempt.process ? action.attempt.process->pid : getpid());
  if (!takes(action, Route::kCommand)) return;
  const std::vector<std::string>& changed = groups[job.origin().group].profile().environment;
  mailbox.run_off_loop([program = std::string(program_of(job)),
                        environment = changed.empty() ? io::child_environment() : changed] {
    log::info("Executing command '", program, "' in directory '", command_directory(environment),
              '\'');
  });
}

// At level debug Salt also logs the output of a command that succeeds. The daemon never does.
void log_command_result(const Job& job, const Report& report) {
  for (const Value& stream : report.for_log["undecodable"].items()) {
    log::error("Failed to decode ", stream.text(), " from command ", program_of(job),
               ", non-decodable characters have been replaced");
  }
  const Value& result = report.result.load;
  const int64_t retcode = result["retcode"].as_int().value_or(0);
  if (retcode == 0) return;
  const std::string failure =
      cat("Command '", program_of(job), "' failed with return code: ", retcode);
  const Value& answer = result["return"];
  const Value& streams = answer.is_map() ? answer : report.for_log;
  const std::string_view out = excerpt(answer.is_string() ? answer : streams["stdout"]);
  const std::string_view err = excerpt(answer["stderr"]);
  log::error(failure);
  if (!out.empty()) log::error("stdout: ", out);
  if (!err.empty()) log::error("stderr: ", err);
  log::error("retcode: ", retcode);
  if (job.function() != "cmd.run") return;
  log::error(failure);
  log::error("output: ", out);
}

void log_result(const Action& action) {
  const Job& job = *action.job;
  const Value& result = action.report.result.load;
  constexpr std::string_view kError = "ERROR: ";
  constexpr std::string_view kRefusal = "ERROR executing ";
  // These stand for an exception. A command's own output comes with no outputter.
  const std::string_view problem = result["out"].is_nil() ? "" : excerpt(result["return"]);
  if (problem.starts_with(kError)) {
    log::error("A command in '", job.function(),
               "' had a problem: ", problem.substr(kError.size()));
  } else if (problem.starts_with(kRefusal)) {
    log::error("Problem executing ", problem.substr(kRefusal.size()));
  } else if (takes(action, Route::kCommand) && !job.arguments().empty()) {
    log_command_result(job, action.report);
  }
  if (const Value* metadata = job.load().find("metadata"); metadata && !metadata->is_map()) {
    log::warning("The metadata parameter must be a dictionary. Ignoring.");
  }
  log::info("Returning information for job: ", job.key().jid);
}

}  // namespace

void log_as_salt_does(const Action& action, minion::Groups& groups, const io::Mailbox& mailbox) {
  const bool native = !takes(action, Route::kPython);
  if (action.kind == Action::Kind::kAnnounce && log::enabled(log::Level::kInfo)) {
    log_arrival(*action.job);
    if (native) log_start(action, groups, mailbox);
  }
  const bool answered =
      action.reason == JobReason::kFinished || action.reason == JobReason::kBlackout;
  if (action.kind == Action::Kind::kEnd && action.job && native && answered) log_result(action);
}

}  // namespace holdfast::jobs
