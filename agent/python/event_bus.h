// Salt's local event bus. Clients write events to the pull socket, and every reader of the pub
// socket gets every event. The daemon serves it, so that it works while no Python runs.
#pragma once

#include <functional>
#include <list>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "agent/python/frames.h"
#include "agent/wire/msgpack.h"
#include "base/io/stream.h"
#include "base/time.h"
#include "base/value.h"

namespace holdfast::python {

// Where and how the installed Salt's clients expect the bus.
struct BusAddress {
  std::string pub_path;
  std::string pull_path;
  // With `ipc_mode: tcp`, in place of the paths.
  std::optional<Endpoint> pub_endpoint;
  std::optional<Endpoint> pull_endpoint;
  // Whether readers expect a length before each event. What writers send is recognised.
  bool length_prefix = false;
  // What Salt's clients put into each event where every local user can connect. Empty: none do.
  std::string token;

  bool operator==(const BusAddress&) const = default;
};

class EventBus {
 public:
  static constexpr size_t kMaxEventBytes = size_t{64} << 20U;
  // A reader that falls this far behind is disconnected.
  static constexpr size_t kMaxBacklogBytes = size_t{16} << 20U;
  static constexpr size_t kMaxClients = 1024;  // of each socket

  using OnEvent = std::function<void(const std::string& tag, Value data)>;

  // on_event gets what clients write, after the readers. Where there is a token, an event without
  // it goes to the readers alone. No event that leaves here holds the token.
  EventBus(io::Loop& loop, OnEvent on_event) : loop_(loop), on_event_(std::move(on_event)) {}
  EventBus(const EventBus&) = delete;
  EventBus& operator=(const EventBus&) = delete;

  // Does nothing if the bus is there already. Clients that are connected stay so.
  [[nodiscard]] Result<> listen(const BusAddress& address);
  // To the readers only. `data` is a map, and gets Salt's time stamp.
  void publish(std::string_view tag, Value data);

 private:
  struct Writer {
    std::optional<io::Stream> stream;
    std::optional<bool> bare;  // Without lengths; known from the first byte.
    FrameSplitter frames{kMaxEventBytes};
    wire::MessageSplitter messages{kMaxEventBytes};
  };

  void add_reader(UniqueFd fd);
  void add_writer(UniqueFd fd);
  [[nodiscard]] Result<> read_events(Writer& writer, std::string_view bytes);
  [[nodiscard]] Result<> take_event(std::string_view message);
  void note_missing_token(std::string_view tag);
  void broadcast(std::string body);

  io::Loop& loop_;
  OnEvent on_event_;
  BusAddress address_;
  std::optional<io::Listener> pub_;
  std::optional<io::Listener> pull_;
  std::list<std::optional<io::Stream>> readers_;
  std::list<Writer> writers_;
  std::optional<MonoTime> warned_of_token_;
};

}  // namespace holdfast::python
