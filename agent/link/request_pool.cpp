#include "agent/link/request_pool.h"

#include <algorithm>
#include <bitset>

#include "base/clock.h"

namespace holdfast::link {
namespace {

constexpr Duration kLongestIdle = 1s;
// These come in waves, and only on a long line, where a new connection takes several round trips.
constexpr Duration kLongestIdleAhead = 5s;
// Starting a large upload again costs more than waiting for it.
constexpr Duration kBulkPatience = 30s;
constexpr size_t kCongestingBytes = failover::Health::kCongestingBytes;

api::RequestError no_reply_in(Duration timeout) {
  return {api::RequestError::Kind::kTimedOut, cat("no reply in ", seconds_text(timeout))};
}

size_t most_connections(const Exchange& exchange) {
  if (exchange.lane == Lane::kBulk) return 2;
  if (exchange.lane == Lane::kAhead) return RequestPool::kMostAhead;
  return RequestPool::kMostConnections + (exchange.urgent ? 3 : 0);
}

}  // namespace

RequestPool::RequestPool(Context& context, std::unique_ptr<Connection> first, Callbacks callbacks)
    : context_(context),
      peer_(first->peer()),
      callbacks_(std::move(callbacks)),
      sweep_timer_(context.loop, [this] { sweep(); }) {
  add_slot(slots_.end(), std::move(first));
  schedule_sweep();
}

std::unique_ptr<Connection> RequestPool::connect(wire::Channel channel) {
  return std::make_unique<Connection>(context_, peer_, channel, Connection::Callbacks{});
}

RequestPool::Slots::iterator RequestPool::add_slot(Slots::iterator place,
                                                   std::unique_ptr<Connection> connection) {
  const auto slot =
      slots_.insert(place, {.connection = std::move(connection), .active_at = mono_now()});
  const auto heard = [this, slot] {
    if (speaks_for_the_port(slot)) callbacks_.on_heard();
  };
  const auto on_bytes = [this, slot](size_t bytes) {
    slot->received += bytes;
    failover::Traffic traffic = slot->meter.measure(*slot->connection, bytes);
    traffic.acknowledged = traffic.acknowledged && speaks_for_the_port(slot);
    callbacks_.on_traffic(traffic);
  };
  const auto on_pong = [this, slot, heard](Duration round_trip) {
    slot->meter.handle_frame();
    callbacks_.on_round_trip(round_trip);
    heard();
  };
  slot->connection->set_callbacks(
      {.on_ready = heard,
       .on_bytes = on_bytes,
       .on_message = [this, slot](Result<Value> message) { replied(slot, std::move(message)); },
       .on_pong = on_pong,
       .on_end = [this, slot](const Fault& fault) { ended(slot, fault); }});
  return slot;
}

void RequestPool::submit(const std::shared_ptr<Exchange>& exchange) {
  const Waiting waiting{exchange, mono_now() + exchange->timeout};
  exchange->urgent ? waiting_.push_front(waiting) : waiting_.push_back(waiting);
  dispatch();
}

std::optional<RequestPool::Slots::iterator> RequestPool::slot_for(const Exchange& exchange) {
  size_t alike = 0;
  for (auto slot = slots_.begin(); slot != slots_.end(); ++slot) {
    if (slot->lane != exchange.lane) continue;
    if (!slot->carrying) return slot;
    ++alike;
  }
  if (alike >= most_connections(exchange)) return std::nullopt;
  const bool bulk = exchange.lane == Lane::kBulk;
  const auto slot = add_slot(slots_.end(), connect(bulk ? bulk_channel_ : wire::Channel::kRequest));
  slot->lane = exchange.lane;
  return slot;
}

void RequestPool::dispatch() {
  std::bitset<3> full_lanes;
  for (size_t i = 0; i < waiting_.size() && !full_lanes.all();) {
    const Waiting waiting = waiting_[i];
    const auto exchange = waiting.exchange.lock();
    if (exchange) {
      const auto lane = static_cast<size_t>(exchange->lane);
      const auto slot = full_lanes.test(lane) ? std::nullopt : slot_for(*exchange);
      if (!slot) {
        full_lanes.set(lane);
        ++i;
        continue;
      }
      (*slot)->carrying = waiting;
      (*slot)->active_at = mono_now();
      (*slot)->connection->send(exchange->make_envelope());
    }
    waiting_.erase(waiting_.begin() + static_cast<ptrdiff_t>(i));
  }
  schedule_sweep();
}

void RequestPool::replied(Slots::iterator slot, Result<Value> message) {
  const auto carried = std::exchange(slot->carrying, std::nullopt);
  slot->meter.handle_frame();
  slot->active_at = mono_now();
  const auto exchange = carried ? carried->exchange.lock() : nullptr;
  if (exchange && message) {
    exchange->done(std::move(*message));
  } else if (exchange) {
    exchange->done(
        tl::unexpected(api::RequestError{api::RequestError::Kind::kRefused,
                                         cat("the reply was dropped: ", message.error().message)}));
  }
  dispatch();
}

void RequestPool::ended(Slots::iterator slot, const Fault& fault) {
  if (is_kept(slot)) return callbacks_.on_lost(fault);
  // In case a later libzmq no longer speaks the old protocol.
  if (slot->lane == Lane::kBulk && fault.reason == Reason::kHandshakeFailed)
    bulk_channel_ = wire::Channel::kRequest;
  if (fault.reason == Reason::kConnectTimeout && callbacks_.excused()) {
    take_back(slot);
  } else {
    callbacks_.on_trouble();
  }
  remove(slot, {api::RequestError::Kind::kInterrupted, fault.detail});
  dispatch();
}

// The master has not had the request, so it waits for another connection, until its deadline.
void RequestPool::take_back(Slots::iterator slot) {
  if (const auto carried = std::exchange(slot->carrying, std::nullopt)) {
    waiting_.push_front(*carried);
  }
}

// Closing the connection keeps a late reply from being taken for the next request's.
void RequestPool::remove(Slots::iterator slot, api::RequestError error) {
  const auto exchange = slot->carrying ? slot->carrying->exchange.lock() : nullptr;
  slots_.erase(slot);
  // The kept connection is never the one for bulk, where a ping would wait behind the upload.
  if (peer_.has_request_ping() && (slots_.empty() || slots_.front().lane != Lane::kUsual)) {
    add_slot(slots_.begin(), connect(wire::Channel::kRequest));
  }
  if (exchange) exchange->done(tl::unexpected(std::move(error)));
}

bool RequestPool::is_kept(Slots::const_iterator slot) const {
  return peer_.has_request_ping() && slot == slots_.begin();
}

// Where one connection is kept, the answers on the others do not show that it works.
bool RequestPool::speaks_for_the_port(Slots::const_iterator slot) const {
  return !peer_.has_request_ping() || is_kept(slot);
}

bool RequestPool::carrying_bulk() const {
  return std::any_of(slots_.begin(), slots_.end(),
                     [](const Slot& slot) { return slot.lane == Lane::kBulk && slot.carrying; });
}

void RequestPool::probe() {
  for (Slot& slot : slots_) slot.meter.handle_probe(*slot.connection);
  if (peer_.has_request_ping()) {
    // Only the first one's answer counts. The others' keep middleboxes awake during a slow request.
    for (const Slot& slot : slots_) {
      if (slot.lane != Lane::kBulk) slot.connection->ping();
    }
    return;
  }
  checks_.start(context_, peer_, PortCheck::Of::kRequestPort, callbacks_.on_heard,
                callbacks_.on_lost);
}

void RequestPool::close() {
  slots_.clear();
  waiting_.clear();
  checks_.clear();
  sweep_timer_.stop();
}

// True if the slot is moving a large message.
bool RequestPool::note_progress(Slot& slot, MonoTime now) {
  const size_t backlog = slot.connection->backlog();
  const uint64_t acknowledged = slot.connection->acknowledged();
  const bool sent = acknowledged > std::exchange(slot.acknowledged, acknowledged);
  const bool uploading = std::max(backlog, std::exchange(slot.backlog, backlog)) > kCongestingBytes;
  const bool downloading =
      std::exchange(slot.received, 0) > kCongestingBytes || slot.meter.in_a_slow_message(now);
  if (!slot.carrying) return false;
  if (backlog > kCongestingBytes) slot.connection->limit_upload();
  if (sent || backlog == 0) slot.active_at = now;
  if (!(sent && uploading) && !downloading) return false;
  sent&& uploading ? callbacks_.on_upload() : callbacks_.on_download();
  if (const auto exchange = slot.carrying->exchange.lock()) {
    slot.carrying->deadline = now + exchange->timeout;
  }
  return true;
}

// One at a time, because an exchange's callback may change both lists.
bool RequestPool::remove_one_overdue(MonoTime now, bool congested) {
  for (auto slot = slots_.begin(); slot != slots_.end(); ++slot) {
    const Duration quiet = now - slot->active_at;
    if (!slot->carrying) {
      const Duration longest = slot->lane == Lane::kAhead ? kLongestIdleAhead : kLongestIdle;
      if (is_kept(slot) || quiet < longest) continue;
      slots_.erase(slot);
      return true;
    }
    if (now >= slot->carrying->deadline) {
      const auto exchange = slot->carrying->exchange.lock();
      remove(slot, no_reply_in(exchange ? exchange->timeout : 0s));
      return true;
    }
    if (!is_kept(slot) && !congested && !callbacks_.excused() &&
        quiet > (slot->lane == Lane::kBulk ? kBulkPatience : callbacks_.patience()) &&
        slot->connection->retransmitting()) {
      remove(slot, {api::RequestError::Kind::kInterrupted, "the connection has gone silent"});
      return true;
    }
  }
  const auto overdue =
      std::find_if(waiting_.begin(), waiting_.end(),
                   [now](const Waiting& waiting) { return now >= waiting.deadline; });
  if (overdue == waiting_.end()) return false;
  const auto exchange = overdue->exchange.lock();
  waiting_.erase(overdue);
  if (exchange) exchange->done(tl::unexpected(no_reply_in(exchange->timeout)));
  return true;
}

void RequestPool::sweep() {
  const MonoTime now = mono_now();
  bool congested = false;
  for (Slot& slot : slots_) congested = note_progress(slot, now) || congested;
  // A request that is not getting through need not wait for the next probe to be found out.
  const auto stalled = [](const Slot& slot) {
    return slot.carrying && slot.connection->retransmitting();
  };
  if (!congested && !callbacks_.excused() && std::any_of(slots_.begin(), slots_.end(), stalled)) {
    callbacks_.on_trouble();
  }
  while (remove_one_overdue(now, congested)) {
  }
  dispatch();
}

void RequestPool::schedule_sweep() {
  const bool at_rest =
      waiting_.empty() && (slots_.empty() || (slots_.size() == 1 && is_kept(slots_.begin()) &&
                                              !slots_.front().carrying));
  if (at_rest) {
    sweep_timer_.stop();
  } else if (!sweep_timer_.running()) {
    sweep_timer_.start(std::min<Duration>(250ms, context_.timing.health.shortest_timeout / 2));
  }
}

}  // namespace holdfast::link
