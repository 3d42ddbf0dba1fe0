#include "agent/jobs/announcer.h"

#include <array>
#include <ctime>

#include "base/clock.h"

namespace holdfast::jobs {
namespace {

// As Python's time.asctime().
std::string local_time_text() {
  const std::time_t now = to_unix_seconds(wall_now());
  std::tm local{};
  localtime_r(&now, &local);
  std::array<char, 64> text{};
  return {text.data(), std::strftime(text.data(), text.size(), "%a %b %e %H:%M:%S %Y", &local)};
}

}  // namespace

Announcer::Announcer(const Services& services)
    : services_(services), ping_timer_(services.loop, [this] { ping_masters(); }) {}

void Announcer::connected(const api::ConnectEvent& event) {
  owed_[event.group] = event.master;
  advance();
}

void Announcer::advance() {
  std::erase_if(owed_, [this](const auto& owed) {
    const auto& [name, master] = owed;
    const minion::State& group = services_.groups[name];
    if (group.master() != master) return true;
    if (group.is_fresh()) send_start_events({name, master});
    return group.is_fresh();
  });
  const Duration interval = services_.options.ping_interval;
  if (interval == Duration::zero()) {
    ping_timer_.stop();
  } else if (!ping_timer_.running()) {
    ping_timer_.start(interval);
  }
}

void Announcer::send_start_events(const spool::Destination& to) {
  const Options& options = services_.options;
  spool::Event event{.data = cat("Minion ", options.id, " started at ", local_time_text()),
                     .to = to};
  if (!options.start_event_grains.empty()) {
    Value grains = Value::map();
    for (const std::string& name : options.start_event_grains) {
      if (const Value* grain = services_.groups[to.group].profile().grains.find(name)) {
        grains.set(name, *grain);
      }
    }
    event.fields = Value::map({{"pretag", Value()}, {"grains", grains}});
  }
  std::deque<masters::Sender::Message> events;
  if (options.legacy_start_event) {
    event.tag = "minion_start";
    events.emplace_back(event);
  }
  event.tag = cat("salt/minion/", options.id, "/start");
  events.emplace_back(std::move(event));
  // The next connection has start events of its own.
  services_.sender.send(to.master, std::move(events), masters::Sender::Span::kThisConnection);
}

void Announcer::ping_masters() {
  for (const api::GroupNames& group : services_.masters.groups()) {
    const std::string& master = services_.groups[group.name].master();
    if (master.empty()) continue;
    services_.sender.send(master, {masters::Event{.tag = "minion_ping", .data = "ping"}},
                          masters::Sender::Span::kThisConnection);
  }
  advance();
}

}  // namespace holdfast::jobs
