#include "agent/jobs/dispatcher.h"

namespace holdfast::jobs {

Dispatcher::Dispatcher(io::Loop& loop, api::Masters& masters, masters::Sender& sender,
                       spool::Spool& spool, minion::Groups& groups, python::Python& python,
                       Options options)
    : options_(std::move(options)),
      services_{loop, masters, spool, python, options_, groups, sender},
      executor_(services_),
      intake_(services_, executor_),
      announcer_(services_),
      on_change_(groups.on_change([this] { advance(); })) {}

void Dispatcher::reconfigure(Options options) {
  options.id = options_.id;
  options.state_dir = options_.state_dir;
  options_ = std::move(options);
  advance();
}

void Dispatcher::connected(const api::ConnectEvent& event) {
  executor_.connected(event.group);
  announcer_.connected(event);
}

void Dispatcher::advance() {
  executor_.advance();
  intake_.advance();
  announcer_.advance();
}

Value Dispatcher::status() const {
  Value status = executor_.status();
  status.set("unmatched", intake_.undecided());
  status.set("groups", services_.groups.status());
  return status;
}

}  // namespace holdfast::jobs
