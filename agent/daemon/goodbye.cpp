#include "agent/daemon/goodbye.h"

#include <utility>

#include "base/reason.h"

namespace holdfast {
namespace {

constexpr Duration kPatienceWithSystemd = 300ms;

std::string_view reason_in(std::string_view systemd_jobs) {
  const auto awaits = [systemd_jobs](std::string_view target) {
    return systemd_jobs.find(cat(' ', target, ".target ")) != std::string_view::npos;
  };
  if (awaits("reboot") || awaits("kexec") || awaits("soft-reboot")) return "reboot";
  if (awaits("poweroff") || awaits("halt")) return "poweroff";
  return name_of(Reason::kShutdown);
}

}  // namespace

Goodbye::Goodbye(io::Loop& loop, const std::filesystem::path& run_dir, Say say,
                 std::function<void()> done)
    : say_(std::move(say)), deadline_(loop, [this, done = std::move(done)] {
        if (!std::exchange(over_, true)) done();
      }) {
  deadline_.start(kLongest);
  if (path_exists(run_dir / "upgrading")) {
    tell("upgrade");
  } else if (!path_exists("/run/systemd/system")) {
    tell(name_of(Reason::kShutdown));
  } else {
    systemd_jobs_.emplace(
        loop, "systemctl",
        std::vector<std::string>{"systemctl", "list-jobs", "--full", "--no-legend"},
        kPatienceWithSystemd,
        [this](const Result<std::string>& jobs) { tell(reason_in(jobs.value_or(""))); });
  }
}

void Goodbye::tell(std::string_view reason) {
  say_(reason, [this] { deadline_.start(0s); });
}

}  // namespace holdfast
