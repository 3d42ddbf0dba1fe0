#include "agent/jobs/native/job_control.h"

#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <limits>
#include <set>
#include <vector>

#include "agent/jobs/match/pattern.h"
#include "agent/jobs/procfs.h"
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
  Result<Value> job = read_file(path, wire::Limits().max_bytes).and_then([](std::string bytes) {
    return wire::unpack_in_place(std::move(bytes));
  });
  // Python writes these files in place, so one that cannot be read may be whole in a moment.
  if (!job) return std::nullopt;
  const int64_t pid = (*job)["pid"].as_int().value_or(0);
  if (pid > 0 && pid != getpid() && is_salt_process(pid)) return std::move(*job);
  unlink(path.c_str());
  return std::nullopt;
}

Value::List all_running(const std::string& cachedir, const KnownJobs& known) {
  Value::List jobs;
  std::set<std::string, std::less<>> jids;
  for (const std::string& name : list_running(cachedir)) {
    if (auto job = read_proc_file(cat(cachedir, "/proc/", name))) {
      jids.emplace((*job)["jid"].text());
      jobs.push_back(std::move(*job));
    }
  }
  for (const Value& job : known.jobs) {
    if (!jids.contains(job["jid"].text())) jobs.push_back(job);
  }
  return jobs;
}

// A jid is text, so a number finds nothing, as in Salt.
Value find_job(std::string_view jid, const std::string& cachedir, const KnownJobs& known) {
  if (jid.empty()) return Value::map();
  if (auto job = find_running(cachedir, jid)) return std::move(*job);
  return known.jobs.empty() ? Value::map() : known.jobs.front();
}

int signal_of(const Job& job) {
  if (job.function() == "saltutil.signal_job") {
    return job.arguments().size() == 2 ? static_cast<int>(job.arguments()[1].as_int().value_or(0))
                                       : 0;
  }
  if (job.function().starts_with("saltutil.kill_")) return SIGKILL;
  return job.function().starts_with("saltutil.term_") ? SIGTERM : 0;
}

Value signal_job(const Value& job, int signal, const ProcessTree& tree) {
  const int64_t pid = job["pid"].as_int().value_or(0);
  if (pid <= 0 || pid > std::numeric_limits<pid_t>::max()) return "";
  const std::string_view jid = job["jid"].text();
  if (kill(static_cast<pid_t>(pid), signal) != 0) {
    return cat("Job ", jid, " was not running and job data has been cleaned up");
  }
  for (const pid_t below : tree.below(static_cast<pid_t>(pid), {getpid()})) kill(below, signal);
  return cat("Signal ", signal, " sent to job ", jid, " at pid ", pid);
}

}  // namespace

std::optional<Value> find_running(const std::string& cachedir, std::string_view jid) {
  if (jid.find_first_of(std::string_view("/\0", 2)) != std::string_view::npos) return std::nullopt;
  std::optional<Value> job = read_proc_file(cat(cachedir, "/proc/", jid));
  return job && (*job)["jid"].text() == jid ? job : std::nullopt;
}

std::vector<std::string> list_running(const std::string& cachedir) {
  return names_in(cachedir + "/proc");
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

std::optional<std::string_view> jid_in_question(const Job& job) {
  if (!job.function().ends_with("_job")) return "";
  if (job.arguments().empty()) return std::nullopt;
  const Value& first = job.arguments().front();
  const std::string_view jid = first.is_map() ? first["jid"].text() : first.text();
  return jid.empty() ? std::nullopt : std::optional(jid);
}

std::optional<std::string> jid_to_cancel(const Job& job) {
  const int signal = signal_of(job);
  const std::optional<std::string_view> jid = jid_in_question(job);
  const bool is_about_jobs =
      job.function().ends_with("_job") || job.function().ends_with("_all_jobs");
  if (!jid || !is_about_jobs || (signal != SIGKILL && signal != SIGTERM)) return std::nullopt;
  return std::string(*jid);
}

void add_cancelled(Value& answer, const std::vector<std::string>& jids) {
  for (const std::string& jid : jids) {
    const std::string words = cat("Job ", jid, " was waiting, and will not run");
    if (answer.is_list()) answer.push(words);
    if (!answer.truthy()) answer = words;
  }
}

Value control_jobs(const Job& job, const std::string& cachedir, const KnownJobs& known) {
  const std::string_view function = job.function();
  const std::string_view first = job.arguments().empty() ? "" : job.arguments()[0].text();
  if (function == "saltutil.find_job") return find_job(first, cachedir, known);
  if (function.ends_with("_job")) {
    return signal_job(find_job(first, cachedir, known), signal_of(job), ProcessTree());
  }

  Value::List jobs = all_running(cachedir, known);
  if (function == "saltutil.is_running") {
    std::erase_if(jobs, [first](const Value& running) {
      return !match::glob_matches(first, running["fun"].text());
    });
  } else if (function.ends_with("_all_jobs")) {
    const ProcessTree tree;
    for (Value& running : jobs) running = signal_job(running, signal_of(job), tree);
  }
  return jobs;
}

}  // namespace holdfast::jobs
