#include "agent/jobs/progress.h"

#include <unistd.h>

#include <array>
#include <cmath>

#include "agent/jobs/native/runner/order.h"
#include "agent/wire/msgpack.h"
#include "base/clock.h"
#include "base/file.h"

namespace holdfast::jobs {
namespace {

// The file is made before the job opens any of its own.
constexpr int kMostDescriptors = 64;
constexpr size_t kMostProgressBytes = 4096;

std::string progress_record(pid_t pid) {
  const std::string wanted = cat("/memfd:", kProgressName, " (deleted)");
  std::array<char, 64> target{};
  for (int fd = STDERR_FILENO + 1; fd < kMostDescriptors; ++fd) {
    const std::string path = cat("/proc/", pid, "/fd/", fd);
    const ssize_t size = readlink(path.c_str(), target.data(), target.size());
    if (size > 0 && wanted == std::string_view(target.data(), static_cast<size_t>(size))) {
      return read_file(path, kMostProgressBytes).value_or("");
    }
  }
  return "";
}

}  // namespace

Value read_progress(pid_t pid) {
  // The rest of a longer one may follow it.
  wire::MessageSplitter records;
  records.feed(progress_record(pid));
  Value progress =
      wire::unpack(records.next().value_or(std::nullopt).value_or("")).value_or(Value());
  if (!progress.is_map()) return {};
  if (const std::optional<double> since = progress.take("since").as_double()) {
    progress.set("seconds", std::round(to_seconds(mono_now().time_since_epoch()) - *since));
  }
  return progress;
}

}  // namespace holdfast::jobs
