#include "agent/jobs/dispatcher.h"

namespace holdfast::jobs {

Dispatcher::Dispatcher(io::Loop& loop, api::Masters& masters, spool::Spool& spool, Python python,
                       Options options)
    : python_(std::move(python)),
      options_(std::move(options)),
      // On the next turn, since Python may begin another refresh in the same breath.
      groups_(loop, masters, options_, [this] { mailbox_.post([this] { advance(); }); }),
      courier_(loop, masters, spool),
      services_{loop, masters, spool, python_, options_, groups_, courier_},
      executor_(services_),
      intake_(services_, executor_),
      announcer_(services_),
      mailbox_(loop) {}

void Dispatcher::reconfigure(Options options) {
  options.id = options_.id;
  options.state_dir = options_.state_dir;
  options_ = std::move(options);
  for (const api::GroupNames& names : services_.masters.groups()) {
    Group& group = groups_[names.name];
    if (group.profile().without_python) group.refresh_without_python();
  }
  mailbox_.post([this] { advance(); });
}

void Dispatcher::connected(const api::ConnectEvent& event, bool refreshing) {
  groups_[event.group].connected(event.master, refreshing);
  courier_.retry();
  announcer_.connected(event);
}

void Dispatcher::disconnected(const api::DisconnectEvent& event) {
  groups_[event.group].disconnected(event.master);
  courier_.disconnected(event.master);
}

void Dispatcher::advance() {
  executor_.advance();
  intake_.advance();
  announcer_.advance();
}

Value Dispatcher::first_grains() {
  const std::vector<api::GroupNames> groups = services_.masters.groups();
  return groups.empty() ? options_.configured_grains : groups_[groups[0].name].profile().grains;
}

Value Dispatcher::status() const {
  Value status = executor_.status();
  status.set("unmatched", intake_.undecided());
  status.set("groups", groups_.status());
  return status;
}

}  // namespace holdfast::jobs
