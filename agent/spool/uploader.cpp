#include "agent/spool/uploader.h"

#include <algorithm>
#include <utility>

#include "base/log.h"

namespace holdfast::spool {
namespace {

constexpr std::size_t kMostLiveFlights = 8;
// Chains past this many lose their head start, and nothing else.
constexpr std::size_t kMostLiveChains = 4096;
// No more of the backlog is read into memory while this much is in flight.
constexpr std::int64_t kMostBytesInFlight = std::int64_t{4} << 20;
constexpr int kMostUnanswered = 3;
constexpr Uptime kRestWithoutAnswer = std::chrono::seconds(1);

void keep_earlier(std::optional<Uptime>& time, std::optional<Uptime> other) {
  if (other && (!time || *other < *time)) time = other;
}

}  // namespace

Uploader::Uploader(io::Loop& loop, api::Masters& masters, DiskThread& disk, const Options& options,
                   std::uint64_t seed)
    : masters_(masters), disk_(disk), options_(options), random_(seed), timer_(loop, [this] {
        pump();
      }) {}

void Uploader::connected(const api::ConnectEvent& event) {
  // On a failback the old master's disconnect has yet to come.
  for (auto& [name, master] : reachable_) {
    if (master.group == event.group) master.active = false;
  }
  const Uptime now = moment_now().uptime;
  reachable_.insert_or_assign(
      event.master, Master{.group = event.group, .since = now, .pacer = Pacer(random_.next())});
  for (auto& [route, lane] : lanes_) {
    if (lane.messages > 0) lane.look_at = now;
  }
  pump();
}

void Uploader::disconnected(const api::DisconnectEvent& event) {
  const auto master = reachable_.find(event.master);
  if (master == reachable_.end()) return;
  master->second.active = false;
  if (!event.draining) reachable_.erase(master);
  pump();
}

void Uploader::update(const std::vector<Backlog>& backlogs) {
  const Uptime now = moment_now().uptime;
  for (const Backlog& backlog : backlogs) {
    lanes_.try_emplace({backlog.to, false});
    if (!backlog.to.master.empty()) lanes_.try_emplace({backlog.to, true});
  }
  for (auto& [route, lane] : lanes_) {
    const auto backlog = std::ranges::find(backlogs, route.to, &Backlog::to);
    const std::int64_t messages = backlog == backlogs.end() ? 0 : backlog->messages;
    if (messages > lane.messages) lane.look_at = now;
    lane.messages = messages;
  }
}

void Uploader::added(const Destination& to, const std::string& chain) {
  const Uptime now = moment_now().uptime;
  Lane& lane = lanes_[{to, false}];
  lane.look_at = now;
  if (!to.master.empty()) {
    lanes_[{to, true}].look_at = now;
    if (reachable_.contains(to.master)) put_first(lane, chain);
  }
}

bool Uploader::reaches(const std::string& group) const { return active_master(group) != nullptr; }

bool Uploader::is_sending() const {
  const Uptime now = moment_now().uptime;
  return std::ranges::any_of(lanes_, [this, now](const auto& entry) {
    const Lane& lane = entry.second;
    const bool due = lane.looking || !lane.live.empty() || (lane.look_at && *lane.look_at <= now);
    return lane.messages > 0 && master_for(entry.first) != nullptr &&
           (due || !lane.flights.empty());
  });
}

const std::string* Uploader::active_master(const std::string& group) const {
  for (const auto& [name, master] : reachable_) {
    if (master.active && (group.empty() || master.group == group)) return &name;
  }
  return nullptr;
}

const std::string* Uploader::master_for(const Route& route) const {
  if (route.to.master.empty()) return active_master(route.to.group);
  const auto owed = reachable_.find(route.to.master);
  if (!route.copies) return owed == reachable_.end() ? nullptr : &owed->first;
  // The empty group would mean any, and a copy never leaves its own.
  if (owed != reachable_.end() || route.to.group.empty()) return nullptr;
  return active_master(route.to.group);
}

bool Uploader::takes_large(const Route& route) const {
  const std::string* master = master_for(route);
  for (const auto& [other, lane] : lanes_) {
    for (const auto& [chain, flight] : lane.flights) {
      const bool same = master != nullptr && flight.master == *master;
      if (same && !flight.resting_until && outbox::is_large(flight.envelope)) return false;
    }
  }
  return true;
}

void Uploader::pump() {
  const Uptime now = moment_now().uptime;
  std::optional<Uptime> wake_at;
  for (auto& [route, lane] : lanes_) keep_earlier(wake_at, pump_lane(route, lane, now));
  if (wake_at) {
    timer_.start(std::max(*wake_at - now, Uptime(1)));
  } else {
    timer_.stop();
  }
}

std::optional<Uptime> Uploader::pump_lane(const Route& route, Lane& lane, Uptime now) {
  std::optional<Uptime> wake_at;
  std::size_t live_flights = 0;
  std::size_t backlog_flights = 0;
  std::int64_t bytes = 0;
  std::erase_if(lane.flights, [&](const auto& entry) {
    const Flight& flight = entry.second;
    if (!flight.resting_until) {
      if (outbox::is_large(flight.envelope)) return false;
      ++(flight.live ? live_flights : backlog_flights);
      bytes += flight.envelope.size;
    } else if (*flight.resting_until > now) {
      keep_earlier(wake_at, flight.resting_until);
    } else {
      lane.look_at = now;
      return true;
    }
    return false;
  });

  const std::string* master = master_for(route);
  if (master == nullptr || lane.messages == 0) lane.live.clear();
  // A large result that had to wait for another is due by then.
  const bool due = lane.looking || (lane.messages > 0 && lane.look_at && *lane.look_at <= now);
  if (master == nullptr || (lane.live.empty() && lane.flights.empty() && !due)) {
    lane.hold.reset();
  } else if (!lane.hold && !lane.live.empty()) {
    lane.hold = masters_.hold(*master);
  }
  if (master == nullptr || lane.messages == 0 || lane.looking) return wake_at;

  const auto live = std::ranges::find_if(
      lane.live, [&lane](const std::string& chain) { return !lane.flights.contains(chain); });
  if (live != lane.live.end() && live_flights < kMostLiveFlights) {
    const std::string chain = std::move(*live);
    lane.live.erase(live);
    look_for_live(route, lane, chain);
    return wake_at;
  }

  const Pacer& pacer = reachable_.at(*master).pacer;
  const bool in_order = route.to.master.empty();
  const bool full = in_order ? lane.flights.contains("")
                             : backlog_flights >= pacer.window() || bytes > kMostBytesInFlight;
  if (full || !lane.look_at) return wake_at;
  const bool paced = !in_order || lane.behind;
  const Uptime ready_at = paced ? std::max(*lane.look_at, pacer.ready_at()) : *lane.look_at;
  if (ready_at <= now) {
    look_for_backlog(route, lane);
  } else {
    keep_earlier(wake_at, ready_at);
  }
  return wake_at;
}

void Uploader::look_for_live(const Route& route, Lane& lane, const std::string& chain) {
  lane.looking = true;
  disk_.ask(
      DiskThread::Sync::kNotNeeded,
      [to = route.to, chain, large = takes_large(route)](Storage& storage, const Options&) {
        return outbox::next_in_chain(storage, to, chain, large);
      },
      [this, route](outbox::Pick pick, bool) {
        lanes_.at(route).looking = false;
        if (pick.message) send(route, std::move(*pick.message), true);
      });
}

void Uploader::look_for_backlog(const Route& route, Lane& lane) {
  std::set<std::string> busy;
  for (const auto& [chain, flight] : lane.flights) busy.insert(chain);
  lane.looking = true;
  lane.look_at.reset();
  disk_.ask(
      DiskThread::Sync::kNotNeeded,
      [route, busy = std::move(busy), large = takes_large(route)](
          Storage& storage, const Options&) { return outbox::next(storage, route, busy, large); },
      [this, route](outbox::Pick pick, bool) {
        Lane& looked = lanes_.at(route);
        looked.looking = false;
        keep_earlier(looked.look_at, pick.message ? moment_now().uptime : pick.next_due);
        if (pick.message) {
          send(route, std::move(*pick.message), false);
        } else {
          looked.behind = false;
        }
      });
}

void Uploader::send(const Route& route, Message message, bool live) {
  const std::string* name = master_for(route);
  const bool large = outbox::is_large(message.envelope);
  // Another lane may have begun one during the look.
  if (name == nullptr || (large && !takes_large(route))) return;
  Master& master = reachable_.at(*name);
  Lane& lane = lanes_.at(route);
  const Uptime now = moment_now().uptime;
  const std::string chain =
      large && message.envelope.chain.empty() ? message.envelope.uid : message.envelope.chain;
  Flight& flight = lane.flights[chain];
  flight = {.envelope = message.envelope, .master = *name, .live = live, .sent_at = now};
  // As it leaves, and not as it is stored: the minion's key may change in between.
  const masters::Signed covered{message.envelope.uid, message.envelope.created.unix_seconds,
                                message.digest};
  if (const auto done = masters::sign(masters_, options_.minion_id, message.load, covered); !done) {
    log::debug("cannot sign ", printable(flight.envelope.subject), " yet: ", done.error().message);
    flight.resting_until = now + kRestWithoutAnswer;
    master.pacer.failed(now);
    return;
  }
  if (!live) {
    lane.behind = message.envelope.created.uptime < master.since;
    if (lane.behind || !route.to.master.empty()) master.pacer.sent(now, options_.drain_rate);
  }
  flight.request = masters_.request(
      {.master = *name, .load = std::move(message.load)},
      [this, route, chain](const api::Reply& reply) { answered(route, chain, reply); });
}

void Uploader::answered(const Route& route, const std::string& chain, const api::Reply& reply) {
  Lane& lane = lanes_.at(route);
  Flight& flight = lane.flights.at(chain);
  const Uptime now = moment_now().uptime;
  flight.request.detach();
  lane.look_at = now;
  if (flight.live) put_first(lane, chain);
  if (outbox::is_large(flight.envelope)) {
    for (auto& [other, waiting] : lanes_) waiting.look_at = now;
  }

  if (!reply) {
    no_answer(route, flight, reply.error());
  } else {
    if (const auto master = reachable_.find(flight.master); master != reachable_.end()) {
      master->second.pacer.answered(now, now - flight.sent_at, flight.envelope.size);
    }
    const bool confirmed = masters::is_confirmation(*reply);
    if (confirmed) {
      ++delivered_;
    } else if (flight.envelope.refusals == 0) {
      log::warning("master ", flight.master, " refused ", printable(flight.envelope.subject),
                   "; its log says why. The message stays in the spool and will be tried again");
    }
    settle(route, flight, confirmed ? outbox::Outcome::kConfirmed : outbox::Outcome::kRefused);
  }
  if (!flight.resting_until) lane.flights.erase(chain);
  pump();
}

void Uploader::no_answer(const Route& route, Flight& flight, const api::RequestError& error) {
  using ErrorKind = api::RequestError::Kind;
  if (error.kind == ErrorKind::kTooLarge) {
    settle(route, flight, outbox::Outcome::kTooLarge);
    return;
  }
  const Uptime now = moment_now().uptime;
  if (const auto master = reachable_.find(flight.master); master != reachable_.end()) {
    master->second.pacer.failed(now);
    // No hook says when a master has finished draining.
    if (error.kind == ErrorKind::kNotConnected && !master->second.active) reachable_.erase(master);
  }
  const bool was_sent =
      error.kind != ErrorKind::kNotConnected && error.kind != ErrorKind::kQueueFull;
  if (was_sent && ++lanes_.at(route).unanswered[flight.envelope.id] >= kMostUnanswered) {
    log::warning("master ", flight.master, " does not take ", printable(flight.envelope.subject),
                 " (", error.message, "); what is behind it in the spool goes first");
    settle(route, flight, outbox::Outcome::kRefused);
  } else {
    flight.resting_until = now + kRestWithoutAnswer;
  }
}

// A confirmation that a power cut undoes costs only a repeat, so it is not worth a sync.
void Uploader::settle(const Route& route, const Flight& flight, outbox::Outcome outcome) {
  lanes_.at(route).unanswered.erase(flight.envelope.id);
  disk_.run(DiskThread::Sync::kNotNeeded, [envelope = flight.envelope, copy = route.copies,
                                           outcome](Storage& storage, const Options& options) {
    outbox::settle(storage, options, envelope.id, copy, outcome);
    if (outcome == outbox::Outcome::kConfirmed && !copy)
      outbox::withdraw_failure(storage, envelope);
  });
}

void Uploader::put_first(Lane& lane, const std::string& chain) {
  if (lane.live.size() < kMostLiveChains &&
      std::ranges::find(lane.live, chain) == lane.live.end()) {
    lane.live.push_back(chain);
  }
}

}  // namespace holdfast::spool
