#include "agent/spool/missed_jobs.h"

#include <fcntl.h>
#include <linux/fs.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <tuple>

#include "base/file.h"
#include "base/text.h"

namespace holdfast::spool {
namespace {

// Then a line for each job, then zeros.
constexpr std::string_view kMissedHeader = "holdfast missed jobs 1\n";

// Btrfs would need new space to overwrite the file. Others refuse the flag, or ignore it.
void ask_to_overwrite_in_place(int fd) {
  int flags = 0;
  if (ioctl(fd, FS_IOC_GETFLAGS, &flags) != 0) return;
  flags |= FS_NOCOW_FL;
  ioctl(fd, FS_IOC_SETFLAGS, &flags);
}

}  // namespace

MissedJobs::MissedJobs(const std::string& directory) : path_(directory + "/ledger-missed") {
  const std::string content = read_file(path_, kFileBytes).value_or("");
  if (!content.starts_with(kMissedHeader)) return;
  const std::string_view text = content.c_str();
  // A line without its end was cut by the power, before its job could begin.
  used_ = text.rfind('\n') + 1;
  for (std::size_t at = kMissedHeader.size(); at < used_; at = text.find('\n', at) + 1) {
    const std::optional<JobKey> key = JobKey::parse(text.substr(at, text.find('\n', at) - at));
    if (!key) {
      discard();
      return;
    }
    keys_.insert(*key);
  }
}

void MissedJobs::clear() {
  if (used_ == kMissedHeader.size()) return;
  if (const UniqueFd file(open(path_.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0600)); file) {
    ask_to_overwrite_in_place(file.get());
  }
  std::string empty(kMissedHeader);
  empty.resize(kFileBytes);
  if (!write(empty, 0) || !sync_directory(parent_directory(path_))) return discard();
  keys_.clear();
  used_ = kMissedHeader.size();
  misleads_ = false;
}

void MissedJobs::add(const JobKey& key) {
  if (used_ == 0 || !keys_.insert(key).second) return;
  const std::string text = key.text();
  const bool fits = used_ + text.size() + 2 <= kFileBytes &&
                    text.find_first_of(std::string_view("\n\0", 2)) == std::string::npos;
  // The zero ends the list, whatever a torn write has left behind it.
  if (!fits || !write(text + '\n' + '\0', used_)) return discard();
  used_ += text.size() + 1;
}

void MissedJobs::discard() {
  keys_.clear();
  used_ = 0;
  if (unlink(path_.c_str()) == 0) std::ignore = sync_directory(parent_directory(path_));
  misleads_ = path_exists(path_);
}

bool MissedJobs::write(std::string_view bytes, std::size_t offset) const {
  const UniqueFd file(open(path_.c_str(), O_WRONLY | O_CLOEXEC));
  return file && lseek(file.get(), static_cast<off_t>(offset), SEEK_SET) >= 0 &&
         write_all(file.get(), bytes) && fdatasync(file.get()) == 0;
}

}  // namespace holdfast::spool
