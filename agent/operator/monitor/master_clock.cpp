#include "agent/operator/monitor/master_clock.h"

#include <algorithm>

namespace holdfast::monitor {
namespace {

constexpr size_t kJidsCompared = 3;

// "20260102030405000006", in UTC, perhaps with "_" and a process id after it.
std::optional<WallTime> time_of_jid(std::string_view jid) {
  jid = jid.substr(0, jid.find('_'));
  if (jid.size() != 20 || jid.find_first_not_of("0123456789") != std::string_view::npos) return {};
  const auto digits = [jid](size_t from, size_t count) {
    return static_cast<int>(parse_integer(jid.substr(from, count)).value_or(0));
  };
  const auto date = std::chrono::year(digits(0, 4)) / digits(4, 2) / digits(6, 2);
  if (!date.ok()) return {};
  return std::chrono::sys_days(date) + digits(8, 2) * 1h + digits(10, 2) * 1min +
         digits(12, 2) * 1s + Duration(digits(14, 6));
}

}  // namespace

void MasterClock::handle_jid(std::string_view jid, Duration since_boot) {
  const auto published = time_of_jid(jid);
  if (!published) return;
  boot_times_.push_back(*published - since_boot);
  if (boot_times_.size() > kJidsCompared) boot_times_.pop_front();
}

std::optional<Duration> MasterClock::offset(WallTime now, Duration since_boot) const {
  if (boot_times_.empty()) return std::nullopt;
  // A delay, or an id that was allotted earlier, only ever makes the master's clock look slow.
  return now - (std::ranges::max(boot_times_) + since_boot);
}

}  // namespace holdfast::monitor
