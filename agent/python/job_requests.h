// The socket through which Python processes reach masters. A connection carries one request:
//
//   {version, kind, group, master, jid, any_group, timeout, try_timeout, load}
//
//   kind          load                      the reply
//   request       for the master            the master's
//   event         a `_minion_event` load    nil
//   result        {uid, content}            nil
//   leave         {key, attempt, pid}       "given", "withheld", "later" or "never"
//   pillar        {group, pid, pillar}      {verdict: "yours", "other" or "again", pillar}
//   keys_removed  nil                       nil
//
// `group` is the name of the group's first master. The answer is a frame of {} and then one of the
// reply, still packed, or a frame of {error, timed_out} alone.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <functional>
#include <list>
#include <memory>
#include <optional>
#include <string>

#include "agent/api/masters.h"
#include "agent/masters/request.h"
#include "agent/python/frames.h"
#include "base/io/stream.h"

namespace holdfast::python {

// A `_minion_event` load: `tag` and `data`, or `events`, and perhaps `pretag`.
struct OutgoingEvent {
  // Of the job that fired it. All three are empty for an event that is for every group.
  std::string group;
  std::string master;
  std::string jid;
  Value load;
};

enum class Leave : uint8_t {
  kGiven,
  kWithheld,  // The ledger may have the attempt as started, so it must leave word that it was not.
  kLater,     // Another process will run the job.
  kNever,     // The job has ended.
};

// A job's process does nothing until it has the answer.
struct LeaveRequest {
  std::string key;
  std::string attempt;
  pid_t pid = 0;
  std::function<void(Leave)> answer;  // Does nothing once the process has hung up.
};

class JobRequests {
 public:
  static constexpr size_t kMaxConnections = 1024;
  static constexpr Duration kMaxTimeout = 24h;

  struct Callbacks {
    std::function<void(OutgoingEvent)> on_event;
    // What would have been in a result file, had the disk taken it.
    std::function<void(const std::string& uid, Value content)> on_result;
    std::function<void(LeaveRequest)> on_leave;
    // The server has fetched `pillar`, or if that is nil wants the one in force. Gives the answer.
    std::function<Value(const std::string& group, pid_t server, Value pillar)> on_pillar;
    // A job has deleted the minion's key.
    std::function<void()> on_keys_removed;
  };

  JobRequests(io::Loop& loop, api::Masters& masters, Callbacks callbacks)
      : loop_(loop), masters_(masters), callbacks_(std::move(callbacks)) {}
  JobRequests(const JobRequests&) = delete;
  JobRequests& operator=(const JobRequests&) = delete;

  // Does nothing if the socket is there already.
  [[nodiscard]] Result<> listen(const std::string& path);

 private:
  struct Client {
    std::optional<io::Stream> stream;
    FrameSplitter frames;
    bool asked = false;
    std::shared_ptr<bool> alive = std::make_shared<bool>();
    std::optional<masters::Request> request;
  };

  void accept(UniqueFd fd);
  void read(Client& client, std::string_view bytes);
  [[nodiscard]] Result<> serve(Client& client, std::string_view message);
  void ask_leave(Client& client, const Value& load) const;
  [[nodiscard]] std::string group_of(const Value& request) const;
  static void answer(Client& client, const api::Reply& reply);

  io::Loop& loop_;
  api::Masters& masters_;
  Callbacks callbacks_;
  std::string path_;
  std::optional<io::Listener> listener_;
  std::list<Client> clients_;
};

}  // namespace holdfast::python
