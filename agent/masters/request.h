// The one way to a master for all that is not stored: "to this group, until then". It waits for a
// connection, and is sent again, to whichever master then serves, if the connection ends or no
// reply comes.
#pragma once

#include <functional>
#include <optional>
#include <string>

#include "agent/api/masters.h"
#include "base/io/loop.h"

namespace holdfast::masters {

class Request {
 public:
  struct Options {
    std::string group;       // May be empty: then only `master` will do.
    std::string master;      // Preferred for as long as it takes requests. May be empty.
    bool any_group = false;  // Another group may serve while this one has no master.
    Duration timeout = 180s;
    Duration try_timeout = 60s;
    bool ahead = false;  // As in api::Request.
  };

  // Calls back once, and may be destroyed from there.
  Request(io::Loop& loop, api::Masters& masters, Options options, Value load,
          std::function<void(api::Reply)> on_reply);
  Request(const Request&) = delete;
  Request& operator=(const Request&) = delete;

  // At some time, no master of any group was connected.
  [[nodiscard]] bool was_cut_off() const { return was_cut_off_; }

 private:
  void attempt();
  void note_outage();
  void settle(api::Reply reply);
  void finish(api::Reply reply);

  api::Masters& masters_;
  Options options_;
  Value load_;
  std::function<void(api::Reply)> on_reply_;
  MonoTime deadline_;
  std::string last_problem_;
  bool tried_ = false;
  bool was_cut_off_ = false;
  io::Timer timer_;
  api::Handle in_flight_;
};

}  // namespace holdfast::masters
