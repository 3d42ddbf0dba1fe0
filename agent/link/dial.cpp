#include "agent/link/dial.h"

#include "agent/link/proxy.h"
#include "base/clock.h"

namespace holdfast::link {
namespace {

// Of several addresses, the one that got furthest tells the most.
int progress_of(Reason reason) {
  switch (reason) {
    case Reason::kNoSourceAddress:
      return 0;
    case Reason::kUnreachable:
      return 1;
    case Reason::kConnectTimeout:
      return 2;
    case Reason::kRefused:
      return 3;
    default:
      return 4;
  }
}

}  // namespace

Dial::Dial(Context& context, DialPlan plan, std::function<void(Outcome)> done)
    : context_(context),
      plan_(std::move(plan)),
      done_(std::move(done)),
      race_(plan_.favourite, plan_.shunned),
      timer_(context.loop, [this] { advance(); }) {}

void Dial::follow(const resolver::Name& name) {
  race_.handle_addresses(name.addresses());
  const resolver::Problem& problem = name.problem();
  // Rounds overlap while DNS is silent, so one may always be running.
  looking_ = name.looking() && problem.kind != resolver::Problem::Kind::kDnsUnreachable;
  const bool unknown = problem.kind != resolver::Problem::Kind::kDnsUnreachable;
  lookup_fault_ = {unknown ? Reason::kUnknownName : Reason::kDnsUnreachable,
                   problem ? problem.text : cat(plan_.host, " has no address")};
  if (const std::optional<ProxyOptions>& proxy = context_.sockets.proxy) {
    lookup_fault_ = proxy_fault(*proxy, cat("is not found: ", lookup_fault_.detail));
  }
  timer_.start(0s);
}

void Dial::advance() {
  while (const auto address = race_.poll_attempt(mono_now())) start(*address);
  timer_.start_at(race_.next_deadline());
  // With addresses that have failed, the next dial comes as soon as the look-up brings others.
  if (race_.lost() && (fault_ || !looking_)) {
    std::exchange(done_, nullptr)(tl::unexpected(fault_.value_or(lookup_fault_)));
  }
}

void Dial::start(const IpAddress& address) {
  last_tried_ = {address, plan_.port};
  const auto runner = runners_.emplace(runners_.end());
  const SocketOptions& sockets = context_.sockets;
  const std::optional<wire::Transport> known =
      sockets.transport ? sockets.transport : plan_.transport;
  // What a master does with a handshake that is not its own tells which is. ZeroMQ has no TLS.
  const wire::Transport guess = sockets.tls ? wire::Transport::kWs : wire::Transport::kZeromq;
  runner->detecting = !known;
  connect(runner, {plan_.host,
                   {address, plan_.port},
                   known.value_or(guess),
                   sockets.proxy.has_value(),
                   plan_.quiet,
                   plan_.line});
}

void Dial::connect(Runners::iterator runner, const Peer& peer) {
  const auto on_ready = [this, runner] {
    if (std::exchange(runner->detecting, false)) check_publish_port(runner);
    judge(runner);
  };
  runner->request = std::make_unique<Connection>(
      context_, peer, wire::Channel::kRequest,
      Connection::Callbacks{.on_ready = on_ready, .on_end = [this, runner](const Fault& fault) {
                              request_ended(runner, fault);
                            }});
  // Never on a guess: a TCP publisher logs a traceback for another transport's handshake.
  if (!runner->detecting) check_publish_port(runner);
}

void Dial::request_ended(Runners::iterator runner, const Fault& fault) {
  const std::optional<wire::Transport> other = runner->request->likelier_transport();
  if (!std::exchange(runner->detecting, false) || !other) return drop(runner, fault);
  Peer peer = runner->request->peer();
  peer.transport = *other;
  connect(runner, peer);
}

void Dial::check_publish_port(Runners::iterator runner) {
  if (!plan_.publish_port) return;
  const Peer port = runner->request->peer().at_port(*plan_.publish_port);
  const auto checked = [this, runner](const std::optional<Fault>& fault) {
    runner->publish_answered = !fault;
    runner->publish_fault = fault;
    runner->publish.reset();
    judge(runner);
  };
  // No WebSocket is opened for this: a 3007 publisher keeps a task for each, for good.
  if (port.is_zeromq()) {
    runner->publish = std::make_unique<Connection>(
        context_, port, wire::Channel::kPublish,
        Connection::Callbacks{.on_ready = [checked] { checked(std::nullopt); }, .on_end = checked});
  } else {
    runner->publish_check =
        std::make_unique<PortCheck>(context_, port, PortCheck::Of::kPublisher, checked);
  }
}

void Dial::judge(Runners::iterator runner) {
  // The request port is heard first: if both are down, its fault is the one to report.
  if (!runner->request->ready()) return;
  if (runner->publish_fault) {
    Fault fault = *runner->publish_fault;
    if (fault.reason != Reason::kProxyFailed) fault.reason = Reason::kPublishUnreachable;
    return drop(runner, fault);
  }
  if (plan_.publish_port && !runner->publish_answered) return;
  std::unique_ptr<Connection> winner = std::move(runner->request);
  runners_.clear();
  timer_.stop();
  std::exchange(done_, nullptr)(std::move(winner));
}

void Dial::drop(Runners::iterator runner, const Fault& fault) {
  if (!fault_ || progress_of(fault.reason) > progress_of(fault_->reason)) fault_ = fault;
  runners_.erase(runner);
  race_.handle_failure();
  advance();
}

}  // namespace holdfast::link
