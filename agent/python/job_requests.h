// The socket through which Python processes reach masters and the daemon: see protocol::Ask.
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
#include "agent/python/protocol.h"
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

using protocol::Leave;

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
  // A chunk of a file can hold one of a master's six connections for long, so chunks take turns.
  // That leaves one connection for results, and two for the first chunks, which most files end in.
  static constexpr size_t kMostChunks = 5;
  static constexpr size_t kMostLaterChunks = 3;

  struct Callbacks {
    std::function<void(OutgoingEvent)> on_event;
    // What would have been in a result file, had the disk taken it.
    std::function<void(const std::string& uid, Value content)> on_result;
    std::function<void(LeaveRequest)> on_leave;
    std::function<protocol::PillarVerdict(protocol::PillarOffer)> on_pillar;
    std::function<void()> on_keys_removed;
  };

  JobRequests(io::Loop& loop, api::Masters& masters, Callbacks callbacks)
      : loop_(loop), masters_(masters), callbacks_(std::move(callbacks)) {}
  JobRequests(const JobRequests&) = delete;
  JobRequests& operator=(const JobRequests&) = delete;

  // Does nothing if the socket is there already.
  [[nodiscard]] Result<> listen(const std::string& path);

 private:
  struct Chunk {
    std::string group;  // The one that is likely to serve it.
    bool first = false;
    std::optional<protocol::Ask> waiting;
  };
  struct Client {
    std::optional<io::Stream> stream;
    FrameSplitter frames;
    bool asked = false;
    std::shared_ptr<bool> alive = std::make_shared<bool>();
    std::optional<masters::Request> request;
    std::unique_ptr<Chunk> chunk;  // Until it is answered.
  };

  void accept(UniqueFd fd);
  void read(Client& client, std::string_view bytes);
  [[nodiscard]] Result<> serve(Client& client, std::string message);
  [[nodiscard]] Result<> serve(Client& client, protocol::Ask ask);
  void send(Client& client, protocol::Ask ask);
  void line_up(Client& client, protocol::Ask ask);
  void send_chunks();
  void ask_leave(Client& client, protocol::LeaveWanted wanted) const;
  [[nodiscard]] std::string group_of(const protocol::Ask& ask) const;
  static void answer(Client& client, Source packed_reply);
  static void refuse(Client& client, const api::RequestError& error);

  io::Loop& loop_;
  api::Masters& masters_;
  Callbacks callbacks_;
  std::string path_;
  std::optional<io::Listener> listener_;
  std::list<Client> clients_;
};

}  // namespace holdfast::python
