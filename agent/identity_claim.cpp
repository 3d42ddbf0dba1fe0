#include "agent/identity_claim.h"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <algorithm>
#include <thread>

#include "base/log.h"
#include "base/process_stat.h"
#include "base/time.h"

namespace holdfast {
namespace {

constexpr size_t kLargestProcFile = size_t{1} << 20U;

// The lock is on the directory itself, so it needs no room on the disk, and no crash leaves it.
Result<UniqueFd> lock_directory(const std::string& path) {
  if (auto made = make_directories(path, 0700); !made) return pass_on(made);
  UniqueFd directory(open(path.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  if (!directory) return fail_errno("cannot open ", path);
  // A child that a killed daemon had just forked holds the lock until its exec.
  constexpr int kTries = 25;
  for (int tries = 1; flock(directory.get(), LOCK_EX | LOCK_NB) != 0; ++tries) {
    if (errno != EWOULDBLOCK || tries == kTries) return fail_errno("cannot lock ", path);
    std::this_thread::sleep_for(20ms);
  }
  return directory;
}

std::optional<int64_t> number_after(std::string_view text, std::string_view label) {
  const size_t found = text.find(label);
  if (found == std::string_view::npos) return std::nullopt;
  text = trim(text.substr(found + label.size()));
  return parse_integer(text.substr(0, text.find_first_not_of("0123456789")));
}

bool is_salt_minion(int64_t pid) {
  const std::string command =
      read_file(cat("/proc/", pid, "/cmdline"), kLargestProcFile).value_or("");
  const auto words = split(command, std::string_view(" \0", 2));
  return std::any_of(words.begin(), words.end(), [](std::string_view word) {
    return word == "salt-minion" || word.ends_with("/salt-minion");
  });
}

std::string name_entry() {
  return cat(R"("name": ")", trim(read_file("/proc/self/comm", 64).value_or("")), '"');
}

// The record by which Salt tells a live process from a reused id, as psutil computes it.
std::string claim_of_this_process() {
  const auto boot = number_after(read_file("/proc/stat", kLargestProcFile).value_or(""), "\nbtime");
  const double started =
      seconds_of_ticks(process_stat(getpid()).start_ticks) + static_cast<double>(boot.value_or(0));
  return cat(R"({"pid": )", getpid(), ", ", name_entry(), R"(, "start_time": )", started, "}");
}

// Not synced: neither file means anything after a crash.
Result<> write_runtime_file(const std::string& path, std::string_view content) {
  if (auto made = make_directories(parent_directory(path), 0755); !made) return made;
  const UniqueFd file(
      open(path.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW | O_CLOEXEC, 0644));
  if (!file || !write_all(file.get(), content)) return fail_errno("cannot write ", path);
  return {};
}

}  // namespace

Result<IdentityClaim> IdentityClaim::take(const config::Paths& paths) {
  IdentityClaim claim;
  claim.pid_file_ = paths.pidfile;
  claim.claim_file_ =
      paths.pidfile.parent_path() / ("process_responsibility_" + paths.pidfile.filename().string());
  // salt-minion leaves its record behind when it stops.
  const std::string last = read_file(claim.claim_file_, 4096).value_or("");
  claim.follows_salt_minion_ = !last.empty() && last.find(name_entry()) == std::string::npos;
  for (const auto& pid : {number_after(read_file(claim.pid_file_, 4096).value_or(""), ""),
                          number_after(last, "\"pid\":")}) {
    if (pid && is_salt_minion(*pid)) {
      return fail("salt-minion is already running with this config, as process ", *pid,
                  ". Stop it first, or switch with `holdfast adopt`");
    }
  }
  for (const std::string directory : {paths.pki_dir, paths.state_dir}) {
    auto lock = lock_directory(directory);
    if (lock) {
      claim.locks_.push_back(std::move(*lock));
    } else if (lock.error().code == EWOULDBLOCK) {
      return fail("another holdfast is already running, and uses ", directory);
    } else {
      // A broken disk must not cost the connection.
      log::error(lock.error().message);
    }
  }
  return claim;
}

void IdentityClaim::announce() const {
  for (const auto& written : {write_runtime_file(pid_file_, cat(getpid())),
                              write_runtime_file(claim_file_, claim_of_this_process())}) {
    if (!written) log::warning(written.error().message);
  }
}

void IdentityClaim::withdraw() const {
  unlink(pid_file_.c_str());
  unlink(claim_file_.c_str());
}

}  // namespace holdfast
