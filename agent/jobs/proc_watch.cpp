#include "agent/jobs/proc_watch.h"

#include <sys/inotify.h>

#include <algorithm>
#include <ctime>

#include "base/log.h"

namespace holdfast::jobs {
namespace {

// Or whoever is removing the cache would find it not empty.
constexpr Duration kPauseAfterRemoval = 1s;
// A job that Salt had parked has an old jid.
constexpr Duration kLatestNotice = 10s;
// Files are dated by a clock that may lag this much.
constexpr Duration kClockTick = 10ms;

}  // namespace

WallTime start_of_new_job(std::string_view jid, WallTime now) {
  constexpr size_t kDateDigits = 14;
  constexpr size_t kMicrosecondDigits = 6;
  WallTime start = now;
  tm date{};
  if (jid.size() >= kDateDigits + kMicrosecondDigits &&
      strptime(std::string(jid.substr(0, kDateDigits)).c_str(), "%Y%m%d%H%M%S", &date) != nullptr) {
    start = WallTime(std::chrono::seconds(timegm(&date))) +
            Duration(parse_integer(jid.substr(kDateDigits, kMicrosecondDigits)).value_or(0));
  }
  return std::clamp<WallTime>(start, now - kLatestNotice, now) - kClockTick;
}

ProcWatch::ProcWatch(io::Loop& loop, std::vector<std::string> directories, Callback on_news)
    : directories_(std::move(directories)),
      on_news_(std::move(on_news)),
      inotify_(loop, std::bind_front(&ProcWatch::handle_event, this)),
      again_(loop, [this] { watch(); }),
      mailbox_(loop) {
  watch();
}

void ProcWatch::watch() {
  mailbox_.run_off_loop(
      [directories = directories_] {
        for (const std::string& one : directories) std::ignore = make_directories(one, 0700);
      },
      [this] {
        watches_.clear();
        for (const std::string& directory : directories_) {
          const Result<int> added =
              inotify_.add(directory, IN_CLOSE_WRITE | IN_MOVED_TO | IN_MOVE_SELF | IN_ONLYDIR);
          if (added) watches_.insert(*added);
          if (!added) log::info("Local jobs may go unnoticed: ", added.error().message);
        }
        on_news_("");
      });
}

void ProcWatch::follow(std::string_view jid) {
  for (const std::string& directory : directories_)
    std::ignore = inotify_.add(cat(directory, '/', jid), IN_DELETE_SELF);
}

void ProcWatch::handle_event(int watch, std::string_view name) {
  if (name.empty() && watches_.contains(watch)) again_.start(kPauseAfterRemoval);
  on_news_(name);
}

}  // namespace holdfast::jobs
