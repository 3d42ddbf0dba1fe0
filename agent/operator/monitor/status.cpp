#include "agent/operator/monitor/status.h"

#include <algorithm>
#include <tuple>

namespace holdfast::monitor {
namespace {

bool group_is_connected(const std::vector<api::MasterStatus>& masters, const std::string& group) {
  return std::ranges::any_of(
      masters, [&group](const auto& other) { return other.group == group && is_connected(other); });
}

}  // namespace

bool is_connected(const api::MasterStatus& master) {
  return master.state == api::MasterState::kConnected || master.state == api::MasterState::kSuspect;
}

bool is_dropping(const api::MasterStatus& master) { return master.drops.has_value(); }

bool is_fault(Reason reason) { return reason > Reason::kStandby; }

bool every_group_is_connected(const std::vector<api::MasterStatus>& masters) {
  return std::ranges::all_of(
      masters, [&](const auto& master) { return group_is_connected(masters, master.group); });
}

double rounded_seconds(Duration duration) { return static_cast<double>(duration / 1ms) / 1000; }

Value to_value(const std::vector<api::MasterStatus>& masters) {
  Value list = Value::list();
  for (const api::MasterStatus& master : masters) {
    const auto& [address, round_trip, next] =
        std::tie(master.address, master.round_trip, master.next_attempt_in);
    list.push(Value::map({
        {"name", master.name},
        {"group", master.group},
        {"state", api::name_of(master.state)},
        {"connected", is_connected(master)},
        {"address", address ? address->address.to_string() : Value()},
        {"port", address ? address->port : Value()},
        {"transport", master.transport.empty() ? Value() : master.transport},
        {"proxy", master.proxy.empty() ? Value() : master.proxy},
        {"reason", name_of(master.reason)},
        {"detail", master.detail},
        {"for_seconds", rounded_seconds(master.for_how_long)},
        {"round_trip_seconds", round_trip ? to_seconds(*round_trip) : Value()},
        {"probe_interval_seconds", to_seconds(master.probe_interval)},
        {"next_attempt_seconds", next ? rounded_seconds(*next) : Value()},
        {"sign_ins", master.sign_ins},
        {"failed_attempts", master.failed_attempts},
        {"dropping_publishes", is_dropping(master)},
        {"publishes_taken", master.publishes_taken},
        {"publishes_dropped", master.publishes_dropped},
        {"bytes_sent", master.bytes_sent},
        {"bytes_received", master.bytes_received},
    }));
  }
  return list;
}

std::string status_line(const std::vector<api::MasterStatus>& masters) {
  if (masters.empty()) return "Running without a master";
  std::vector<std::string> connected;
  std::vector<std::string> missing;
  for (const api::MasterStatus& master : masters) {
    if (is_connected(master)) {
      const std::string address = master.address ? master.address->address.to_string() : "";
      connected.push_back(address == master.name ? address : cat(master.name, " (", address, ')'));
      if (is_dropping(master)) connected.back() += " but dropping its jobs";
    } else if (!group_is_connected(masters, master.group)) {
      missing.push_back(cat(master.name, " (", name_of(master.reason), ')'));
    }
  }
  std::string line = connected.empty() ? "" : "Connected to " + join(connected, ", ");
  if (!missing.empty())
    line += cat(line.empty() ? "Not" : "; not", " connected to ", join(missing, ", "));
  return printable(line, 500);
}

}  // namespace holdfast::monitor
