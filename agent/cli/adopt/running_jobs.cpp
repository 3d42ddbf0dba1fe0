#include "agent/cli/adopt/running_jobs.h"

#include <unistd.h>

#include <algorithm>
#include <set>

#include "agent/jobs/native/job_control.h"
#include "agent/operator/units/units.h"
#include "base/file.h"
#include "base/process_stat.h"

namespace holdfast::adopt {
namespace {

constexpr size_t kMaxProcText = 65536;

Value::List job_files(const std::string& cachedir) {
  Value::List jobs;
  for (const std::string& jid :
       list_directory(cachedir + "/proc").value_or(std::vector<std::string>())) {
    if (auto job = jobs::find_running(cachedir, jid)) jobs.push_back(std::move(*job));
  }
  return jobs;
}

std::set<int64_t> ancestors() {
  std::set<int64_t> found;
  for (int64_t pid = getppid(); pid > 1 && found.insert(pid).second;) {
    pid = process_stat(pid).parent;
  }
  return found;
}

}  // namespace

std::vector<std::string> running_jobs(const std::string& cachedir) {
  std::vector<std::string> jids;
  for (const Value& job : job_files(cachedir)) jids.emplace_back(job["jid"].text());
  return jids;
}

bool inside_a_job(const std::string& cachedir, const std::string& salts_unit) {
  const std::string cgroups = read_file("/proc/self/cgroup", kMaxProcText).value_or("");
  for (const std::string& unit : {salts_unit, std::string(units::kOurUnit)}) {
    if (cgroups.find('/' + unit) != std::string::npos) return true;
  }
  const std::set<int64_t> above = ancestors();
  return std::ranges::any_of(job_files(cachedir), [&above](const Value& job) {
    return above.contains(job["pid"].as_int().value_or(0));
  });
}

}  // namespace holdfast::adopt
