// Past outages, and each master's time connected and lost. Pure: time is a parameter.
//
// An outage is a time in which a group had no master. It is charged to the master that was lost,
// until any master of the group connects. Lengths come from the monotonic clock; the wall clock
// only labels them, and picks the day to which they are added.
//
// A crash loop is an outage too, of every group: the time between starts that follow each other
// closely, after a start that failed or after a second crash. Only the wall clock spans those.
#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "agent/api/masters.h"
#include "base/result.h"
#include "base/time.h"
#include "base/value.h"

namespace holdfast::monitor {

inline constexpr size_t kMaxOutages = 500;
inline constexpr size_t kDaysKept = 30;

struct Moment {
  MonoTime mono;
  WallTime wall;
};

class History {
 public:
  // From the bytes of store(). The error's code is ENOTSUP for those of a newer release.
  [[nodiscard]] static Result<History> restore(std::string_view bytes);
  [[nodiscard]] std::string store(Moment now);

  // Adds the time since the last run as an outage. Only a crash loop is charged to masters.
  void begin_run(Moment now);
  // In place of a whole run.
  void fail_to_start(std::string_view cause, Moment now);
  void end_run(Moment now);
  void connected(const api::ConnectEvent& event, Moment now);
  void disconnected(const api::DisconnectEvent& event, Moment now);
  // Learns of groups that came or went, and of what keeps a new one from its first connection.
  // Returns whether that has added an outage.
  bool observe(const std::vector<api::MasterStatus>& masters, Moment now);

  // What `holdfast history --json` prints.
  [[nodiscard]] Value report(Moment now);

 private:
  struct Day {
    int64_t number = 0;
    double connected_seconds = 0;
    double outage_seconds = 0;
    int64_t outages = 0;
  };
  struct Connection {
    std::string group;
    MonoTime counted_until;
  };
  struct OpenOutage {
    Moment began;
    MonoTime counted_until;
    std::string master;  // empty until a first connection has met a fault
    std::string address;
    Reason reason = Reason::kStartup;
    std::string detail;
    bool before_first_connection = false;
  };

  Day& today(const std::string& master, WallTime now);
  void count_crash_loop(double began, double seconds, const std::string& detail, WallTime now);
  void count_time(Moment now);
  void close(const std::string& group, const Value& ended_by, Moment now);
  void append(Value outage);
  [[nodiscard]] bool has_connection(const std::string& group) const;
  [[nodiscard]] Value outages_until(Moment now) const;
  [[nodiscard]] static Value describe(const std::string& group, const OpenOutage& outage,
                                      Moment now);

  std::deque<Value> outages_;
  std::map<std::string, std::deque<Day>> days_;
  std::map<std::string, Connection> connections_;  // by master
  std::map<std::string, OpenOutage> open_;         // by group
  std::optional<double> stored_at_;
  bool running_ = false;
  std::map<std::string, std::string> last_masters_;  // by group: whom a crash loop is charged to
  double started_at_ = 0;                            // of the last start, failed or not
  bool after_trouble_ = false;                       // that start followed a crash or a failed one
  bool start_failed_ = false;
  bool looping_ = false;  // the newest crash loop on record has not ended
};

// Where the daemon keeps it.
[[nodiscard]] std::string history_path(const std::string& state_dir);
// A missing file is an empty history.
[[nodiscard]] Result<History> load_history(const std::string& path);

}  // namespace holdfast::monitor
