// The control socket, by which `holdfast` commands talk to the daemon. Only root and the daemon's
// own user may use it. A connection carries one request and its reply, each one MessagePack map:
//
//   {version: 1, command: "status", arguments: ...}
//   {version: 1, result: ...}  or  {version: 1, error: "why"}
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "base/io/loop.h"
#include "base/io/stream.h"
#include "base/result.h"
#include "base/value.h"

namespace holdfast::control {

inline constexpr int kControlVersion = 1;
inline constexpr size_t kMaxControlRequestBytes = size_t{16} << 20U;
inline constexpr size_t kMaxControlClients = 64;

[[nodiscard]] std::string control_socket_path(const std::string& run_dir);

// Call it once, on the loop, at once or later. It does nothing if the client or the server is gone.
using ControlReply = std::function<void(Result<Value>)>;
using ControlHandler = std::function<void(const Value& arguments, ControlReply reply)>;

class ControlServer {
 public:
  // `patience` is what a client gets to send its request, and again to take its reply.
  explicit ControlServer(io::Loop& loop, Duration patience = 30s);
  ControlServer(const ControlServer&) = delete;
  ControlServer& operator=(const ControlServer&) = delete;
  // Removes the socket.
  ~ControlServer();

  // Makes the directory, and replaces a socket that is in the way: hold the daemon's lock first.
  [[nodiscard]] Result<> listen(const std::string& path);
  // The handler must stay callable for as long as the loop runs with this server.
  void add_command(std::string name, ControlHandler handler);

 private:
  struct Client;

  void accept(UniqueFd socket);
  void read(uint64_t id, std::string_view bytes);
  void dispatch(const std::shared_ptr<Client>& client, std::string_view request);

  io::Loop& loop_;
  Duration patience_;
  std::string path_;
  std::map<std::string, ControlHandler, std::less<>> commands_;
  std::map<uint64_t, std::shared_ptr<Client>> clients_;
  uint64_t last_client_ = 0;
  std::optional<io::Listener> listener_;
};

// For commands: blocks until the daemon has answered.
[[nodiscard]] Result<Value> call_daemon(const std::string& path, std::string_view command,
                                        Value arguments = {}, Duration limit = 30s);
// Whether a call failed because no daemon listens.
[[nodiscard]] bool means_no_daemon(const Error& error);

}  // namespace holdfast::control
