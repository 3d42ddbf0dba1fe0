#include "agent/trial/connection/job_times.h"

#include <sys/stat.h>

#include <algorithm>
#include <ctime>

#include "agent/wire/msgpack.h"
#include "base/file.h"

namespace holdfast::trial {
namespace {

constexpr int kJobTimesVersion = 1;
// So that a stream of jobs costs two writes, and not two for each.
constexpr Duration kQuiet = 1s;

WallTime time_of(const timespec& time) {
  return WallTime(std::chrono::seconds(time.tv_sec) + Duration(time.tv_nsec / 1000));
}

// Files are dated by the coarse clock or, on newer kernels, by anything up to the precise one.
WallTime read_clock(clockid_t clock) {
  timespec now{};
  clock_gettime(clock, &now);
  return time_of(now);
}

}  // namespace

// Unlike the time of modification, this one cannot be set.
WallTime last_change_of(const std::string& path) {
  struct stat link {};
  struct stat target {};
  if (lstat(path.c_str(), &link) != 0) {
    return path == "/" || path == "." ? WallTime() : last_change_of(parent_directory(path));
  }
  stat(path.c_str(), &target);
  return std::max(time_of(link.st_ctim), time_of(target.st_ctim));
}

JobTimes::JobTimes(io::Loop& loop, std::string file)
    : file_(std::move(file)),
      writer_(loop, "after a restart, a job's change of the config may not be put on trial"),
      timer_(loop, [this] { writer_.submit(next_write()); }) {
  const Value stored =
      wire::unpack(read_file(file_, size_t{1} << 20U).value_or("")).value_or(Value());
  if (stored["version"].as_int() != kJobTimesVersion) return;
  const auto time = [](const Value& micros) {
    return WallTime(Duration(micros.as_int().value_or(0)));
  };
  for (const Value& span : stored["spans"].items()) {
    if (span.items().size() == 2) spans_.emplace_back(time(span.items()[0]), time(span.items()[1]));
  }
  if (!spans_.empty() && spans_.back().second > read_clock(CLOCK_REALTIME)) {
    spans_.back().second = read_clock(CLOCK_REALTIME);
    stored_as_at_work_ = true;
    timer_.start(kQuiet);
  }
}

void JobTimes::set_at_work(bool any) {
  published_ = any;
  update(read_clock(CLOCK_REALTIME_COARSE));
  if (!any || stored_as_at_work_) return;
  writer_.submit(next_write());
  timer_.start(kQuiet);
}

void JobTimes::set_local_work(std::optional<WallTime> since) {
  local_ = since.has_value();
  update(since.value_or(WallTime::max()));
}

void JobTimes::update(WallTime since) {
  const bool was_at_work = std::exchange(at_work_, published_ || local_);
  if (!at_work_ && !was_at_work) return;
  unstored_ = true;
  if (!at_work_) {
    spans_.back().second = read_clock(CLOCK_REALTIME);
    return stored_as_at_work_ ? timer_.start(kQuiet) : timer_.stop();
  }
  if (!was_at_work) {
    if (spans_.size() >= kRemembered) spans_.pop_front();
    spans_.emplace_back(since, WallTime::max());
    timer_.start(kQuiet);
  }
  spans_.back().first = std::min(spans_.back().first, since);
}

io::BackgroundWriter::Write JobTimes::next_write() {
  stored_as_at_work_ = at_work_;
  unstored_ = false;
  if (at_work_) timer_.start(kLongestUnseen / 2);
  const WallTime open_end = read_clock(CLOCK_REALTIME) + kLongestUnseen;
  return [file = file_, spans = spans_, open_end] {
    Value list = Value::list();
    for (const auto& [from, until] : spans) {
      list.push(Value::list(
          {from.time_since_epoch().count(), std::min(until, open_end).time_since_epoch().count()}));
    }
    return make_directories(parent_directory(file), 0700).and_then([&] {
      return replace_file(
          file, wire::pack(Value::map({{"version", kJobTimesVersion}, {"spans", list}})), 0600);
    });
  };
}

void JobTimes::flush() {
  if (unstored_ || stored_as_at_work_ || !writer_.idle()) std::ignore = next_write()();
}

bool JobSpans::changed_by_a_job(const std::vector<std::string>& paths) const {
  WallTime changed;
  for (const std::string& path : paths) changed = std::max(changed, last_change_of(path));
  return std::ranges::any_of(
      all, [changed](const auto& span) { return span.first <= changed && changed <= span.second; });
}

}  // namespace holdfast::trial
