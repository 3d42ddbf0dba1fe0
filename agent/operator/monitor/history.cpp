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
constexpr double kLongestLoopSeconds = 300;
constexpr std::string_view kCrashLoop = "crash_loop";

double unix_time(WallTime time) { return rounded_seconds(time.time_since_epoch()); }
int64_t day_number(WallTime time) { return time.time_since_epoch() / 24h; }

Value outage_of_no_master(double began, Value seconds, std::string_view reason,
                          std::string_view detail) {
  return Value::map({{"began", began},
                     {"seconds", std::move(seconds)},
                     {"group", Value()},
                     {"master", Value()},
                     {"address", Value()},
                     {"reason", reason},
                     {"detail", detail},
                     {"ended_by", Value()},
                     {"ongoing", false}});
}

}  // namespace

Result<History> History::restore(std::string_view bytes) {
  const auto stored = wire::unpack(bytes);
  const int64_t version = stored ? (*stored)["version"].as_int().value_or(0) : 0;
  if (version > kHistoryVersion) return tl::unexpected(Error{"is from a newer holdfast", ENOTSUP});
  if (version != kHistoryVersion) return fail("is damaged");

  History history;
  history.stored_at_ = (*stored)["stored_at"].as_double();
  history.running_ = (*stored)["running"].truthy();
  history.started_at_ = (*stored)["started_at"].as_double().value_or(0);
  history.after_trouble_ = (*stored)["after_trouble"].truthy();
  history.start_failed_ = (*stored)["start_failed"].truthy();
  history.looping_ = (*stored)["looping"].truthy();
  for (const auto& [group, master] : (*stored)["last_masters"].entries()) {
    history.last_masters_[std::string(group.text())] = master.text();
  }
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
  Value stored =
      Value::map({{"version", kHistoryVersion},
                  {"stored_at", unix_time(now.wall)},
                  {"running", running_},
                  {"started_at", started_at_},
                  {"after_trouble", after_trouble_},
                  {"start_failed", start_failed_},
                  {"looping", looping_},
                  {"last_masters", Value::Map(last_masters_.begin(), last_masters_.end())}});
  stored.set("days", std::move(all_days));
  stored.set("outages", outages_until(now));
  return wire::pack(stored);
}

void History::begin_run(Moment now) {
  const bool crashed = std::exchange(running_, true);
  const bool failed = std::exchange(start_failed_, false);
  const bool again = std::exchange(after_trouble_, crashed || failed) && crashed;
  const double since_last_start =
      unix_time(now.wall) - std::exchange(started_at_, unix_time(now.wall));
  if (!stored_at_) return;
  const double seconds = std::round((unix_time(now.wall) - *stored_at_) * 1000) / 1000;
  if ((failed || again) && seconds >= 0 && since_last_start < kLongestLoopSeconds) {
    return count_crash_loop(*stored_at_, seconds,
                            failed ? "" : "holdfast kept ending without notice", now.wall);
  }
  looping_ = false;
  append(outage_of_no_master(
      *stored_at_, crashed || seconds < 0 ? Value() : seconds,
      crashed ? "crash" : name_of(Reason::kShutdown),
      crashed ? "holdfast or the machine ended without notice, at some time after this"
              : "holdfast was not running"));
}

void History::fail_to_start(std::string_view cause, Moment now) {
  begin_run(now);
  running_ = false;
  start_failed_ = true;
  count_crash_loop(started_at_, 0,
                   cat("holdfast could not start: ", printable(cause, kMaxDetailBytes)), now.wall);
}

// One entry for the whole loop, which would else push all others out.
void History::count_crash_loop(double began, double seconds, const std::string& detail,
                               WallTime now) {
  const auto last = std::find_if(outages_.rbegin(), outages_.rend(), [](const Value& outage) {
    return outage["reason"].text() == kCrashLoop;
  });
  const bool is_new = !std::exchange(looping_, true) || last == outages_.rend();
  if (is_new) append(outage_of_no_master(began, 0, kCrashLoop, ""));
  Value& loop = is_new ? outages_.back() : *last;
  loop.set("seconds",
           std::round((loop["seconds"].as_double().value_or(0) + seconds) * 1000) / 1000);
  if (!detail.empty()) loop.set("detail", detail);
  for (const auto& [group, master] : last_masters_) {
    Day& day = today(master, now);
    day.outage_seconds += seconds;
    day.outages += is_new ? 1 : 0;
  }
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
  last_masters_[event.group] = event.master;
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
  std::erase_if(last_masters_, [&masters](const auto& entry) {
    return std::ranges::count(masters, entry.second, &api::MasterStatus::name) == 0;
  });
  bool added = false;
  for (const api::MasterStatus& master : masters) {
    last_masters_.try_emplace(master.group, master.name);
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
