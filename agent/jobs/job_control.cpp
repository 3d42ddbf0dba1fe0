#include "agent/jobs/job_control.h"

#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <limits>
#include <set>
#include <vector>

#include "agent/jobs/processes.h"
#include "agent/match/pattern.h"
#include "agent/wire/msgpack.h"
#include "base/file.h"

namespace holdfast::jobs {
namespace {

constexpr size_t kMaxCommandLineBytes = size_t{4} << 20U;

std::vector<std::string> names_in(const std::string& directory) {
  return list_directory(directory).value_or(std::vector<std::string>());
}

// Salt's own test that a pid has not gone to some other process.
bool is_salt_process(int64_t pid) {
  const auto command_line = read_file(cat("/proc/", pid, "/cmdline"), kMaxCommandLineBytes);
  return command_line && command_line->find("salt") != std::string::npos;
}

std::optional<Value> read_proc_file(const std::string& path) {
  Result<Value> job = read_file(path, wire::Limits().max_bytes).and_then([](const auto& bytes) {
    return wire::unpack(bytes);
  });
  // Python writes these files in place, so one that cannot be read may be whole in a moment.
  if (!job) return std::nullopt;
  const int64_t pid = (*job)["pid"].as_int().value_or(0);
  if (pid > 0 && pid != getpid() && is_salt_process(pid)) return std::move(*job);
  unlink(path.c_str());
  return std::nullopt;
}

Value::List all_running(const std::string& cachedir, const OwnJobs& own_jobs) {
  Value::List jobs;
  std::set<std::string, std::less<>> jids;
  for (const std::string& name : names_in(cachedir + "/proc")) {
    if (auto job = read_proc_file(cat(cachedir, "/proc/", name))) {
      jids.emplace((*job)["jid"].text());
      jobs.push_back(std::move(*job));
    }
  }
  for (Value& job : own_jobs({})) {
    if (!jids.contains(job["jid"].text())) jobs.push_back(std::move(job));
  }
  return jobs;
}

// A jid is text, so a number finds nothing, as in Salt.
Value find_job(std::string_view jid, const std::string& cachedir, const OwnJobs& own_jobs) {
  if (jid.empty()) return Value::map();
  if (auto job = find_running(cachedir, jid)) return std::move(*job);
  Value::List own = own_jobs(jid);
  return own.empty() ? Value::map() : std::move(own.front());
}

Value signal_job(const Value& job, int signal) {
  const int64_t pid = job["pid"].as_int().value_or(0);
  if (pid <= 0 || pid > std::numeric_limits<pid_t>::max()) return "";
  const std::string_view jid = job["jid"].text();
  if (!signal_tree(static_cast<pid_t>(pid), signal)) {
    return cat("Job ", jid, " was not running and job data has been cleaned up");
  }
  return cat("Signal ", signal, " sent to job ", jid, " at pid ", pid);
}

}  // namespace

std::optional<Value> find_running(const std::string& cachedir, std::string_view jid) {
  if (jid.find_first_of(std::string_view("/\0", 2)) != std::string_view::npos) return std::nullopt;
  std::optional<Value> job = read_proc_file(cat(cachedir, "/proc/", jid));
  return job && (*job)["jid"].text() == jid ? job : std::nullopt;
}

bool is_in_state_queue(const std::string& cachedir, std::string_view jid) {
  std::vector<std::string> queues{cachedir + "/state_queue"};
  for (const std::string& master : names_in(cachedir + "/queues")) {
    queues.push_back(cat(cachedir, "/queues/", master, "/state_queue"));
  }
  const std::string suffix = cat('_', jid, ".p");
  return std::ranges::any_of(queues, [&suffix](const std::string& queue) {
    return std::ranges::any_of(
        names_in(queue), [&suffix](const std::string& name) { return name.ends_with(suffix); });
  });
}

Value control_jobs(const Value& load, const std::string& cachedir, const OwnJobs& own_jobs) {
  const std::string_view function = load["fun"].text();
  const Value::List& arguments = load["arg"].items();
  const std::string_view first = arguments.empty() ? "" : arguments[0].text();
  if (function == "saltutil.find_job") return find_job(first, cachedir, own_jobs);
  int signal = function.starts_with("saltutil.kill_") ? SIGKILL : SIGTERM;
  if (arguments.size() == 2) signal = static_cast<int>(arguments[1].as_int().value_or(0));
  if (function.ends_with("_job")) return signal_job(find_job(first, cachedir, own_jobs), signal);

  Value::List jobs = all_running(cachedir, own_jobs);
  if (function == "saltutil.is_running") {
    std::erase_if(
        jobs, [first](const Value& job) { return !match::glob_matches(first, job["fun"].text()); });
  } else if (function.ends_with("_all_jobs")) {
    for (Value& job : jobs) job = signal_job(job, signal);
  }
  return jobs;
}

}  // namespace holdfast::jobs
