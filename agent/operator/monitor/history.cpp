#include "agent/operator/monitor/history.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "agent/operator/monitor/status.h"
#include "agent/wire/msgpack.h"
#include "base/file.h"

namespace holdfast::monitor {
namespace {

constexpr int kHistoryVersion = 1;
constexpr size_t kMaxHistoryBytes = size_t{4} << 20U;
constexpr size_t kMaxDetailBytes = 300;

double unix_time(WallTime time) { return rounded_seconds(time.time_since_epoch()); }
int64_t day_number(WallTime time) { return time.time_since_epoch() / 24h; }

}  // namespace

Result<History> History::restore(std::string_view bytes) {
  const auto stored = wire::unpack(bytes);
  const int64_t version = stored ? (*stored)["version"].as_int().value_or(0) : 0;
  if (version > kHistoryVersion) return tl::unexpected(Error{"is from a newer holdfast", ENOTSUP});
  if (version != kHistoryVersion) return fail("is damaged");

  History history;
  history.stored_at_ = (*stored)["stored_at"].as_double();
  history.running_ = (*stored)["running"].truthy();
  for (Value outage : (*stored)["outages"].items()) {
    if (!outage.is_map()) continue;
    outage.set("ongoing", false);
    history.append(std::move(outage));
  }
  for (const auto& [master, days] : (*stored)["days"].entries()) {
    for (const Value& day : days.items()) {
      history.days_[std::string(master.text())].push_back(
          {day["day"].as_int().value_or(0), day["connected"].as_double().value_or(0),
           day["outage"].as_double().value_or(0), day["outages"].as_int().value_or(0)});
    }
  }
  return history;
}

std::string History::store(Moment now) {
  count_time(now);
  Value all_days = Value::map();
  for (const auto& [master, days] : days_) {
    Value list = Value::list();
    for (const Day& day : days) {
      list.push(Value::map({{"day", day.number},
                            {"connected", day.connected_seconds},
                            {"outage", day.outage_seconds},
                            {"outages", day.outages}}));
    }
    all_days.set(master, std::move(list));
  }
  Value stored = Value::map(
      {{"version", kHistoryVersion}, {"stored_at", unix_time(now.wall)}, {"running", running_}});
  stored.set("days", std::move(all_days));
  stored.set("outages", outages_until(now));
  return wire::pack(stored);
}

void History::begin_run(Moment now) {
  const bool crashed = std::exchange(running_, true);
  if (!stored_at_) return;
  const double seconds = std::round((unix_time(now.wall) - *stored_at_) * 1000) / 1000;
  append(Value::map({{"began", *stored_at_},
                     {"seconds", crashed || seconds < 0 ? Value() : seconds},
                     {"group", Value()},
                     {"master", Value()},
                     {"address", Value()},
                     {"reason", crashed ? "crash" : name_of(Reason::kShutdown)},
                     {"detail", crashed ? "holdfast or the machine ended without notice, at some "
                                          "time after this"
                                        : "holdfast was not running"},
                     {"ended_by", Value()},
                     {"ongoing", false}}));
}

void History::end_run(Moment now) {
  count_time(now);
  while (!open_.empty()) close(std::string(open_.begin()->first), Value(), now);
  connections_.clear();
  running_ = false;
}

void History::connected(const api::ConnectEvent& event, Moment now) {
  count_time(now);
  close(event.group, event.master, now);
  connections_[event.master] = {event.group, now.mono};
}

void History::disconnected(const api::DisconnectEvent& event, Moment now) {
  count_time(now);
  connections_.erase(event.master);
  if (has_connection(event.group) || event.reason == Reason::kShutdown) return;
  if (event.reason == Reason::kReconfigured) {
    // No fault of this master's. The next one starts as those of a new group do.
    open_[event.group] = {.began = now, .counted_until = now.mono, .before_first_connection = true};
    return;
  }
  // The time since its last sign of life has been counted as connected.
  Day& day = today(event.master, now.wall);
  day.connected_seconds = std::max(0.0, day.connected_seconds - to_seconds(event.outage));
  ++day.outages;
  open_[event.group] = {.began = {now.mono - event.outage, now.wall - event.outage},
                        .counted_until = now.mono - event.outage,
                        .master = event.master,
                        .address = event.address.address.to_string(),
                        .reason = event.reason,
                        .detail = event.detail};
}

bool History::observe(const std::vector<api::MasterStatus>& masters, Moment now) {
  count_time(now);
  for (const auto& [group, outage] : decltype(open_)(open_)) {
    if (std::ranges::count(masters, group, &api::MasterStatus::group) == 0) close(group, {}, now);
  }
  bool added = false;
  for (const api::MasterStatus& master : masters) {
    if (!running_ || has_connection(master.group)) continue;
    const OpenOutage fresh{
        .began = now, .counted_until = now.mono, .before_first_connection = true};
    OpenOutage& outage = open_.try_emplace(master.group, fresh).first->second;
    if (!outage.before_first_connection || !is_fault(master.reason)) continue;
    if (outage.master.empty()) {
      outage.master = master.name;
      ++today(master.name, now.wall).outages;
      added = true;
    }
    if (outage.master != master.name) continue;
    outage.address = master.address ? master.address->address.to_string() : "";
    outage.reason = master.reason;
    outage.detail = master.detail;
  }
  return added;
}

History::Day& History::today(const std::string& master, WallTime now) {
  std::deque<Day>& days = days_[master];
  if (days.empty() || days.back().number != day_number(now)) days.push_back({day_number(now)});
  while (days.size() > kDaysKept) days.pop_front();
  return days.back();
}

void History::count_time(Moment now) {
  for (auto& [master, connection] : connections_) {
    today(master, now.wall).connected_seconds +=
        to_seconds(now.mono - std::exchange(connection.counted_until, now.mono));
  }
  for (auto& [group, outage] : open_) {
    if (outage.master.empty()) continue;
    today(outage.master, now.wall).outage_seconds +=
        to_seconds(now.mono - std::exchange(outage.counted_until, now.mono));
  }
  const int64_t first_kept = day_number(now.wall) - static_cast<int64_t>(kDaysKept) + 1;
  for (auto& [master, days] : days_) {
    std::erase_if(days, [first_kept](const Day& day) { return day.number < first_kept; });
  }
  std::erase_if(days_, [](const auto& entry) { return entry.second.empty(); });
}

void History::close(const std::string& group, const Value& ended_by, Moment now) {
  const auto node = open_.extract(group);
  if (node.empty() || node.mapped().master.empty()) return;
  Value outage = describe(group, node.mapped(), now);
  outage.set("ended_by", ended_by);
  outage.set("ongoing", false);
  append(std::move(outage));
}

void History::append(Value outage) {
  outages_.push_back(std::move(outage));
  if (outages_.size() > kMaxOutages) outages_.pop_front();
}

bool History::has_connection(const std::string& group) const {
  return std::ranges::any_of(connections_,
                             [&group](const auto& entry) { return entry.second.group == group; });
}

Value History::describe(const std::string& group, const OpenOutage& outage, Moment now) {
  return Value::map({{"began", unix_time(outage.began.wall)},
                     {"seconds", rounded_seconds(now.mono - outage.began.mono)},
                     {"group", group},
                     {"master", outage.master},
                     {"address", outage.address.empty() ? Value() : outage.address},
                     {"reason", name_of(outage.reason)},
                     {"detail", printable(outage.detail, kMaxDetailBytes)},
                     {"ended_by", Value()},
                     {"ongoing", true}});
}

Value History::outages_until(Moment now) const {
  Value list = Value::List(outages_.begin(), outages_.end());
  for (const auto& [group, outage] : open_) {
    if (!outage.master.empty()) list.push(describe(group, outage, now));
  }
  return list;
}

Value History::report(Moment now) {
  count_time(now);
  Value masters = Value::list();
  for (const auto& [master, days] : days_) {
    Day sum;
    for (const Day& day : days) {
      sum.connected_seconds += day.connected_seconds;
      sum.outage_seconds += day.outage_seconds;
      sum.outages += day.outages;
    }
    const double wanted = sum.connected_seconds + sum.outage_seconds;
    masters.push(
        Value::map({{"name", master},
                    {"availability", wanted > 0 ? sum.connected_seconds / wanted : Value()},
                    {"connected_seconds", std::round(sum.connected_seconds * 1000) / 1000},
                    {"outage_seconds", std::round(sum.outage_seconds * 1000) / 1000},
                    {"outages", sum.outages}}));
  }
  Value report = Value::map({{"days", kDaysKept}, {"masters", masters}});
  report.set("outages", outages_until(now));
  return report;
}

std::string history_path(const std::string& state_dir) { return state_dir + "/history"; }

Result<History> load_history(const std::string& path) {
  const auto bytes = read_file(path, kMaxHistoryBytes);
  if (!bytes) return bytes.error().code == ENOENT ? Result<History>(History()) : pass_on(bytes);
  auto history = History::restore(*bytes);
  if (!history) history.error().message.insert(0, path + " ");
  return history;
}

}  // namespace holdfast::monitor
