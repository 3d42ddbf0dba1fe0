#include "agent/python/residents.h"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>

#include "base/clock.h"
#include "base/file.h"
#include "base/log.h"
#include "base/process_stat.h"

namespace holdfast::python {
namespace {

constexpr const char* kEngine = "engine";
constexpr const char* kBeacon = "beacon";
constexpr const char* kAddedSource = "added";
constexpr std::array kResidentStates{"waiting", "starting", "running", "stopping", "failed"};
// One that has run for this long is not in a crash loop.
constexpr Duration kSteadyRun = 1min;
constexpr size_t kMaxEngineName = 200;
constexpr size_t kMaxProcFile = 8192;

// Proportional memory, since the residents share most of their pages.
Value proportional_memory(pid_t pid) {
  const std::string text =
      read_file(cat("/proc/", pid, "/smaps_rollup"), kMaxProcFile).value_or("");
  for (const std::string_view line : split(text, "\n")) {
    if (!line.starts_with("Pss:")) continue;
    const auto kibibytes = parse_integer(split(trim(line.substr(4)), " ").front());
    if (kibibytes) return *kibibytes * 1024;
  }
  return {};
}

}  // namespace

void Residents::Resident::enter(State next) {
  state = next;
  since = mono_now();
  if (!has_process()) pid = 0;
}

// What made it fail may be mended, so it does not sit out its backoff.
void Residents::Resident::renew() {
  outdated = true;
  backoff.reset();
  retry_at = {};
}

Residents::Residents(io::Loop& loop, Options options, Python python)
    : options_(std::move(options)),
      python_(std::move(python)),
      added_(loop, options_.added_engines_file),
      random_(static_cast<uint64_t>(wall_now().time_since_epoch().count())),
      pillar_wait_(loop,
                   [this] {
                     may_start_ = true;
                     reconcile();
                   }),
      retry_(loop, [this] { reconcile(); }) {
  follow_definitions();
}

void Residents::set_stop_timeout(Duration timeout) {
  options_.stop_timeout = timeout;
  if (host_) tell_host("settings", {});
}

void Residents::take_snapshot(const Snapshot& snapshot) {
  config_engines_ = snapshot.engines["config"];
  // Nil for a pillar that failed to render, which says nothing of what is wanted.
  if (!snapshot.engines["pillar"].is_nil()) pillar_engines_ = snapshot.engines["pillar"];
  beacons_ = snapshot.beacons;
  if (snapshot.has_pillar) {
    may_start_ = true;
    pillar_wait_.stop();
  } else if (!has_snapshot_) {
    pillar_wait_.start(options_.pillar_wait);
  }
  has_snapshot_ = true;
  follow_definitions();
}

std::map<Residents::Key, Residents::Definition> Residents::definitions() const {
  std::map<Key, Definition> all;
  const auto take = [&all](const char* kind, const char* source, const Value& described) {
    for (const auto& [name, entry] : described.entries()) {
      const Value& own_source = entry["source"];
      all.try_emplace({kind, std::string(name.text())},
                      Definition{own_source.is_nil() ? source : std::string(own_source.text()),
                                 entry["options"], entry["fingerprint"]});
    }
  };
  // The first to name one wins.
  take(kEngine, "pillar", pillar_engines_);
  take(kEngine, "config", config_engines_);
  take(kBeacon, "config", beacons_);
  for (const auto& [name, options] : added_.all().entries()) {
    all.try_emplace({kEngine, std::string(name.text())},
                    Definition{kAddedSource, options, options});
  }
  return all;
}

void Residents::follow_definitions() {
  std::map<Key, Definition> all = definitions();
  for (auto& [key, resident] : residents_) resident.wanted = all.contains(key);
  for (auto& [key, definition] : all) {
    if (!residents_.contains(key) && residents_.size() >= kMaxResidents) {
      log::error(key.first, " ", printable(key.second), " is not started: at most ", kMaxResidents,
                 " engines and beacons may run");
      continue;
    }
    Resident& resident =
        residents_
            .try_emplace(key, Resident{.since = mono_now(), .backoff = Backoff(options_.backoff)})
            .first->second;
    if (resident.definition.fingerprint != definition.fingerprint) resident.renew();
    resident.definition = std::move(definition);
  }
  reconcile();
}

void Residents::reconcile() {
  std::erase_if(residents_, [](const auto& entry) {
    return !entry.second.wanted && !entry.second.has_process();
  });
  MonoTime next_retry = kNever;
  for (auto& [key, resident] : residents_) {
    if (!resident.has_process()) {
      if (may_start_ && resident.retry_at <= mono_now()) start(key, resident);
      if (resident.state == State::kFailed) next_retry = std::min(next_retry, resident.retry_at);
    } else if ((resident.outdated || !resident.wanted) && resident.state != State::kStopping) {
      log::info("stopping ", key.first, " ", printable(key.second));
      resident.enter(State::kStopping);
      tell_host("stop", key);
    }
  }
  retry_.start_at(next_retry);
  if (residents_.empty()) host_.reset();
}

void Residents::start(const Key& key, Resident& resident) {
  ++resident.starts;
  resident.outdated = false;
  resident.enter(State::kStarting);
  Result<Value> first_message = python_.start_message();
  if (!first_message) return ended(key, resident, "cannot start: " + first_message.error().message);
  if (!host_) {
    auto host =
        python_.start_host({.on_message = [this](const Value& message) { receive(message); },
                            .on_exit = [this](const std::string& how) { host_ended(how); }});
    if (!host) return ended(key, resident, "cannot start: " + host.error().message);
    host_ = std::move(*host);
  }
  log::info("starting ", key.first, " ", printable(key.second));
  Value message = Value::map({{"options", resident.definition.options}});
  message.set("start", std::move(*first_message));
  tell_host("start", key, std::move(message));
}

void Residents::tell_host(const char* type, const Key& key, Value message) {
  message.set("type", type);
  message.set("kind", key.first);
  message.set("name", key.second);
  message.set("stop_timeout", to_seconds(options_.stop_timeout));
  host_->send(message);
}

void Residents::receive(const Value& message) {
  const auto found =
      residents_.find({std::string(message["kind"].text()), std::string(message["name"].text())});
  if (found == residents_.end()) return;
  auto& [key, resident] = *found;
  const std::string_view type = message["type"].text();
  if (type == "forked") {
    resident.pid = static_cast<pid_t>(message["pid"].as_int().value_or(0));
  } else if (type == "ready" && resident.state == State::kStarting) {
    resident.enter(State::kRunning);
  } else if (type == "changed") {
    log::info("the code of ", key.first, " ", printable(key.second), " has changed");
    resident.renew();
  } else if (type == "overdue") {
    log::warning(key.first, " ", printable(key.second), " is killed: it did not stop within ",
                 seconds_text(options_.stop_timeout));
  } else if (type == "ended") {
    ended(key, resident, printable(message["how"].text(), 1000));
  }
  reconcile();
}

void Residents::ended(const Key& key, Resident& resident, const std::string& how) {
  if (resident.state == State::kStopping) return resident.enter(State::kWaiting);
  const MonoTime now = mono_now();
  if (resident.state == State::kRunning && now - resident.since >= kSteadyRun) {
    resident.backoff.reset();
  }
  const Duration delay = resident.backoff.next(random_);
  log::error(key.first, " ", printable(key.second), " ", how, "; it starts again in ",
             seconds_text(delay));
  resident.last_failure = how;
  resident.retry_at = now + delay;
  resident.enter(State::kFailed);
}

void Residents::host_ended(const std::string& how) {
  host_.reset();
  for (auto& [key, resident] : residents_) {
    if (!resident.has_process()) continue;
    // The kernel has killed it with its parent, but not what it had started.
    if (resident.pid > 1) kill(-resident.pid, SIGKILL);
    ended(key, resident, "ended with its parent, which " + how);
  }
  reconcile();
}

void Residents::control(std::string_view command, const Value& arguments,
                        std::function<void(Result<Value>)> reply) {
  if (command == "engines.list") return reply(status(true));
  if (command == "engines.put") return put(arguments, std::move(reply));
  const std::string name(arguments["name"].text());
  const auto found = residents_.find({kEngine, name});
  const bool known = found != residents_.end() && found->second.wanted;
  if (command == "engines.definition") {
    if (!known) return reply(Value());
    const Definition& definition = found->second.definition;
    return reply(Value::map({{"source", definition.source},
                             {"options", definition.options},
                             {"added", added_.all().find(name) != nullptr}}));
  }
  if (command != "engines.restart") return reply(fail("unknown request ", printable(command)));
  if (!known) return reply(fail("there is no engine ", printable(name)));
  found->second.renew();
  reconcile();
  reply(Value::map());
}

void Residents::put(const Value& arguments, std::function<void(Result<Value>)> reply) {
  const std::string name(arguments["name"].text());
  const Value& options = arguments["options"];
  if (name.empty() || printable(name, kMaxEngineName) != name) {
    return reply(fail("an engine's name is one line of 1 to ", kMaxEngineName, " bytes"));
  }
  if (!options.is_nil() && options.as_map() == nullptr) {
    return reply(fail("an engine's options are a map"));
  }
  if (!options.is_nil() && !residents_.contains({kEngine, name}) &&
      residents_.size() >= kMaxResidents) {
    return reply(fail("at most ", kMaxResidents, " engines and beacons may run"));
  }
  added_.put(name, options, [this, reply = std::move(reply)](const Result<>& saved) {
    if (!saved) return reply(pass_on(saved));
    follow_definitions();
    reply(Value::map());
  });
}

Value Residents::status(bool with_usage) const {
  Value engines = Value::list();
  Value beacons = Value::list();
  const MonoTime now = mono_now();
  for (const auto& [key, resident] : residents_) {
    const bool failed = resident.state == State::kFailed;
    Value row = Value::map({
        {"name", key.second},
        {"source", resident.definition.source},
        {"state", kResidentStates.at(static_cast<size_t>(resident.state))},
        {"state_seconds", to_seconds(now - resident.since)},
        {"pid", resident.pid != 0 ? Value(resident.pid) : Value()},
        {"restarts", std::max<std::int64_t>(resident.starts - 1, 0)},
        {"retry_in_seconds", failed ? to_seconds(std::max(resident.retry_at, now) - now) : Value()},
        {"last_failure", resident.last_failure.empty() ? Value() : resident.last_failure},
    });
    if (with_usage) {
      row.set("memory_bytes", resident.pid != 0 ? proportional_memory(resident.pid) : Value());
      row.set("cpu_seconds",
              resident.pid != 0 ? seconds_of_ticks(process_stat(resident.pid).cpu_ticks) : Value());
    }
    (key.first == kEngine ? engines : beacons).push(std::move(row));
  }
  return Value::map({{"engines", engines}, {"beacons", beacons}});
}

}  // namespace holdfast::python
