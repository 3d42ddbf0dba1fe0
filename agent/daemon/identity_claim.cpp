#include "agent/daemon/identity_claim.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <thread>

#include "agent/config/layout.h"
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

// The name alone does not tell: holdfast may run under it, and so may a shell that starts it. In a
// container, either often has the very process id that the last run left behind.
bool is_salt_minion(int64_t pid) {
  std::error_code hidden;
  const std::string program =
      std::filesystem::read_symlink(cat("/proc/", pid, "/exe"), hidden).filename();
  if (!hidden && program.find("python") == std::string::npos) return false;
  const std::string command =
      read_file(cat("/proc/", pid, "/cmdline"), kLargestProcFile).value_or("");
  return std::ranges::any_of(split(command, std::string_view(" \0", 2)), config::names_a_minion);
}

// Uyuni moves a machine to its bundle by copying the key, and leaves the first config in place.
Result<> check_other_layouts(const config::Paths& paths) {
  const auto key_in = [](const std::string& directory) {
    return Announcement(directory + "/minion.pub").read();
  };
  for (const config::Layout& layout : config::kLayouts) {
    const auto pid = number_after(Announcement(std::string(layout.pidfile)).read(), "");
    if (!pid || !is_salt_minion(*pid)) continue;
    if (const std::string key = key_in(layout.pki_dir());
        !key.empty() && key == key_in(paths.pki_dir)) {
      return fail(layout.name, " is already running with this key, as process ", *pid,
                  ". Stop it first, or switch with `holdfast adopt`");
    }
  }
  return {};
}

// The record by which Salt tells a live process from a reused id, as psutil computes it. Salt
// allows no further field, and the name may be salt-minion, so the last newline marks it as ours.
std::string claim_of_this_process() {
  const auto boot = number_after(read_file("/proc/stat", kLargestProcFile).value_or(""), "\nbtime");
  const double started =
      seconds_of_ticks(process_stat(getpid()).start_ticks) + static_cast<double>(boot.value_or(0));
  return cat(R"({"pid": )", getpid(), R"(, "name": ")",
             trim(read_file("/proc/self/comm", 64).value_or("")), R"(", "start_time": )", started,
             "}\n");
}

bool is_claim_of_salt_minion(std::string_view claim) {
  return !claim.empty() && !claim.ends_with('\n') &&
         claim.find(R"("holdfast")") == std::string_view::npos;
}

}  // namespace

std::string Announcement::read() const {
  std::error_code error;
  return std::filesystem::is_regular_file(path_, error) ? read_file(path_, 4096).value_or("") : "";
}

// Not synced: it means nothing after a crash.
Result<> Announcement::write(std::string content) {
  if (path_.empty() || (file_ && read() == content)) return {};
  if (auto made = make_directories(parent_directory(path_), 0755); !made) return made;
  UniqueFd file(open(path_.c_str(),
                     O_WRONLY | O_CREAT | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC, 0644));
  if (!file && !file_) return fail_errno("cannot write ", path_);
  if (file) {
    // In a directory such as /tmp, anybody may have put a link to another file here.
    struct stat status {};
    if (fstat(file.get(), &status) != 0 || !S_ISREG(status.st_mode) || status.st_nlink != 1) {
      return fail("cannot write ", path_, ": it is a link, or no plain file");
    }
    file_ = std::move(file);
  }
  content_ = std::move(content);
  if (ftruncate(file_.get(), 0) != 0 || lseek(file_.get(), 0, SEEK_SET) != 0 ||
      !write_all(file_.get(), content_)) {
    return fail_errno("cannot write ", path_);
  }
  return {};
}

void Announcement::remove() const {
  if (!file_ || read() != content_ || unlink(path_.c_str()) == 0) return;
  // Emptied, it at least leads no script to kill a stranger.
  if (ftruncate(file_.get(), 0) != 0) log::warning("cannot remove ", path_);
}

Result<IdentityClaim> IdentityClaim::take(const config::Paths& paths) {
  IdentityClaim claim;
  if (paths.pidfile != "/dev/null") {
    claim.pid_file_ = Announcement(paths.pidfile);
    claim.claim_file_ =
        Announcement(paths.pidfile.parent_path() /
                     ("process_responsibility_" + paths.pidfile.filename().string()));
  }
  // salt-minion leaves its record behind when it stops.
  const std::string last = claim.claim_file_.read();
  claim.follows_salt_minion_ = is_claim_of_salt_minion(last);
  for (const auto& pid :
       {number_after(claim.pid_file_.read(), ""), number_after(last, "\"pid\":")}) {
    if (pid && is_salt_minion(*pid)) {
      return fail(config::layout_of(paths.config_dir).name,
                  " is already running with this config, as process ", *pid,
                  ". Stop it first, or switch with `holdfast adopt`");
    }
  }
  if (auto alone = check_other_layouts(paths); !alone) return pass_on(alone);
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

void IdentityClaim::announce() {
  const std::lock_guard lock(*writing_);
  for (const auto& written :
       {pid_file_.write(cat(getpid())), claim_file_.write(claim_of_this_process())}) {
    if (!written) log::warning(written.error().message);
  }
}

void IdentityClaim::withdraw() {
  const std::lock_guard lock(*writing_);
  std::exchange(pid_file_, {}).remove();
  std::exchange(claim_file_, {}).remove();
}

}  // namespace holdfast
