// For a port that has no ping: a spare connection that carries no message.
#pragma once

#include <functional>
#include <list>

#include "agent/link/connection.h"

namespace holdfast::link {

class PortCheck {
 public:
  // Each asks the least that will do, and nothing that the master would log.
  enum class Of {
    kAnyPort,      // that it opens
    kRequestPort,  // that it opens, which no busy worker delays
    kPublisher,    // that its loop runs
  };

  // Calls back once, with nothing if the port answered.
  PortCheck(Context& context, const Peer& peer, Of of,
            std::function<void(const std::optional<Fault>&)> done);
  PortCheck(const PortCheck&) = delete;
  PortCheck& operator=(const PortCheck&) = delete;

 private:
  void finish(const std::optional<Fault>& fault);

  std::function<void(const std::optional<Fault>&)> done_;
  std::optional<Connection> connection_;
  io::Timer timer_;
};

// The latest few checks of one port. The first to be answered ends the others.
class PortChecks {
 public:
  // A check that fails otherwise than by a refusal says nothing.
  void start(Context& context, const Peer& peer, PortCheck::Of of, std::function<void()> on_answer,
             std::function<void(const Fault&)> on_refusal);
  void clear() { checks_.clear(); }

 private:
  std::list<PortCheck> checks_;
};

}  // namespace holdfast::link
