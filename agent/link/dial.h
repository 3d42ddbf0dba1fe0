#pragma once

#include <functional>
#include <list>
#include <memory>

#include "agent/link/port_check.h"
#include "failover/address_race.h"

namespace holdfast::link {

struct DialPlan {
  std::string host;
  uint16_t port = 4506;
  // What the master spoke before. Without it or a configured one, the dial detects it.
  std::optional<wire::Transport> transport;
  std::optional<IpAddress> favourite;
  std::optional<IpAddress> shunned;
  // If known, it must answer too: a master with a dead publisher is not worth a sign-in.
  std::optional<uint16_t> publish_port;
  // See Peer.
  bool quiet = false;
  std::shared_ptr<Line> line = std::make_shared<Line>();
};

// Races a master's addresses up to the handshake. It costs the master no sign-in.
class Dial {
 public:
  using Outcome = tl::expected<std::unique_ptr<Connection>, Fault>;

  // `done` is called once, with the request connection of the winner, and may destroy the dial.
  Dial(Context& context, DialPlan plan, std::function<void(Outcome)> done);
  Dial(const Dial&) = delete;
  Dial& operator=(const Dial&) = delete;

  // Call it at the start and at every change.
  void follow(const resolver::Name& name);
  [[nodiscard]] const std::optional<Endpoint>& last_tried() const { return last_tried_; }

 private:
  struct Runner {
    std::unique_ptr<Connection> request;
    std::unique_ptr<Connection> publish;
    std::unique_ptr<PortCheck> publish_check;
    bool detecting = false;
    bool publish_answered = false;
    std::optional<Fault> publish_fault;
  };
  using Runners = std::list<Runner>;

  void advance();
  void start(const IpAddress& address);
  void connect(Runners::iterator runner, const Peer& peer);
  void request_ended(Runners::iterator runner, const Fault& fault);
  void check_publish_port(Runners::iterator runner);
  void judge(Runners::iterator runner);
  void drop(Runners::iterator runner, const Fault& fault);

  Context& context_;
  DialPlan plan_;
  std::function<void(Outcome)> done_;
  failover::AddressRace race_;
  Runners runners_;
  io::Timer timer_;
  bool looking_ = true;
  Fault lookup_fault_;
  std::optional<Fault> fault_;
  std::optional<Endpoint> last_tried_;
};

}  // namespace holdfast::link
