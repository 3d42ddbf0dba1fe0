// For tests: a peer on loopback that plays a master, so that whole connections run under the
// sanitizers and a test decides the order of events. It proves nothing about Salt: the scenarios
// do.
#pragma once

#include <list>
#include <optional>

#include "agent/link/scripted_keys.h"
#include "agent/wire/framing.h"
#include "base/io/stream.h"

namespace holdfast::link {

// It accepts every sign-in, and answers a sealed request with that request's "echo".
class ScriptedMaster {
 public:
  // Its ports refuse until start().
  ScriptedMaster(io::Loop& loop, wire::Transport transport);

  void start();
  void close_connections() { clients_.clear(); }
  void publish(const Value& load);
  // ZeroMQ's, on every connection that has them.
  void send_heartbeats();
  // Answers the requests that have waited while `workers_busy`.
  void resume_workers();

  [[nodiscard]] uint16_t port() const { return request_port_.number; }
  [[nodiscard]] size_t connections() const { return clients_.size(); }
  [[nodiscard]] size_t subscribers() const;
  [[nodiscard]] size_t waiting_requests() const;

  ScriptedKeys keys;
  // Those of a second worker, which gets every other request.
  std::optional<ScriptedKeys> other_keys;
  // It greets as a ZeroMQ broker does.
  bool broker = false;
  bool workers_busy = false;
  // What arrives on that channel is acknowledged and thrown away.
  std::optional<wire::Channel> deaf_on;
  int sign_ins = 0;
  int requests = 0;
  size_t ignored_bytes = 0;

 private:
  struct Port {
    Port();

    UniqueFd socket;
    uint16_t number = 0;
    std::optional<io::Listener> listener;
  };
  struct Client {
    wire::Channel channel = wire::Channel::kRequest;
    std::unique_ptr<io::Stream> stream;
    std::string unread;
    wire::MessageSplitter splitter;
    bool greeted = false;
    bool subscribed = false;
    std::optional<Value> request;
  };

  void listen_on(Port& port, wire::Channel channel);
  void read_tcp(Client& client, std::string_view bytes);
  [[nodiscard]] bool read_greeting(Client& client) const;
  [[nodiscard]] bool read_zmtp_frame(Client& client);
  void take_request(Client& client, Value envelope);
  [[nodiscard]] Value answer(const Value& envelope);
  void send(Client& client, const Value& message) const;

  io::Loop& loop_;
  bool zeromq_;
  Port request_port_;
  Port publish_port_;
  std::list<Client> clients_;
};

}  // namespace holdfast::link
