#include "agent/python/engines.h"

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
constexpr std::array kChildStates{"waiting", "starting", "running", "stopping", "failed"};
// One that has run for this long is not in a crash loop.
constexpr Duration kSteadyRun = 1min;
constexpr size_t kMaxEngineName = 200;
constexpr size_t kMaxProcFile = 8192;

// Proportional memory, since they share most of their pages.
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

void Engines::Child::enter(State next) {
  state = next;
  since = mono_now();
  if (!has_process()) pid = 0;
}

// What made it fail may be mended, so it does not sit out its backoff.
void Engines::Child::renew() {
  outdated = true;
  backoff.reset();
  retry_at = {};
}

Engines::Engines(io::Loop& loop, Options options, Python python)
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

// The host is watched only while it owes an answer: killing it ends every engine.
template <typename Order>
void Engines::order(Order message) {
  // One that is leaving reads no more, and first waits for its children to stop.
  if (unanswered_orders_++ == 0) host_->watch(options_.stop_timeout);
  host_->send(std::move(message));
}

void Engines::receive(protocol::Alive /*answer*/) {
  if (unanswered_orders_ > 0 && --unanswered_orders_ == 0) host_->unwatch();
}

void Engines::set_stop_timeout(Duration timeout) {
  options_.stop_timeout = timeout;
  if (host_) order(protocol::StopTimeout{to_seconds(timeout)});
}

void Engines::take_snapshot(const protocol::Snapshot& snapshot) {
  config_engines_ = snapshot.config_engines;
  // A pillar that failed to render says nothing of what is wanted.
  if (snapshot.pillar_engines) pillar_engines_ = *snapshot.pillar_engines;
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

std::map<Engines::Key, Engines::Definition> Engines::definitions() const {
  std::map<Key, Definition> all;
  const auto take = [&all](const char* kind, const protocol::Definitions& wanted) {
    for (const auto& [name, definition] : wanted) all.try_emplace({kind, name}, definition);
  };
  // The first to name one wins.
  take(kEngine, pillar_engines_);
  take(kEngine, config_engines_);
  take(kBeacon, beacons_);
  for (const auto& [name, options] : added_.all().entries()) {
    all.try_emplace({kEngine, std::string(name.text())},
                    Definition{kAddedSource, options, options});
  }
  return all;
}

void Engines::follow_definitions() {
  std::map<Key, Definition> all = definitions();
  for (auto& [key, child] : children_) child.wanted = all.contains(key);
  for (auto& [key, definition] : all) {
    if (!children_.contains(key) && children_.size() >= kMaxChildren) {
      log::error(key.first, " ", printable(key.second), " is not started: at most ", kMaxChildren,
                 " engines and beacons may run");
      continue;
    }
    Child& child =
        children_.try_emplace(key, Child{.since = mono_now(), .backoff = Backoff(options_.backoff)})
            .first->second;
    if (child.definition.fingerprint != definition.fingerprint) child.renew();
    child.definition = std::move(definition);
  }
  reconcile();
}

void Engines::reconcile() {
  std::erase_if(children_, [](const auto& entry) {
    return !entry.second.wanted && !entry.second.has_process();
  });
  MonoTime next_retry = kNever;
  for (auto& [key, child] : children_) {
    if (!child.has_process()) {
      if (may_start_ && child.retry_at <= mono_now()) start(key, child);
      if (child.state == State::kFailed) next_retry = std::min(next_retry, child.retry_at);
    } else if ((child.outdated || !child.wanted) && child.state != State::kStopping) {
      log::info("stopping ", key.first, " ", printable(key.second));
      child.enter(State::kStopping);
      order(protocol::StopChild{key.first, key.second});
    }
  }
  retry_.start_at(next_retry);
  if (children_.empty()) host_.reset();
}

void Engines::start(const Key& key, Child& child) {
  ++child.starts;
  child.outdated = false;
  child.enter(State::kStarting);
  Result<protocol::Start> first_message = python_.start_message();
  if (!first_message) return ended(key, child, "cannot start: " + first_message.error().message);
  if (!host_) {
    auto host = python_.start_host(
        {.on_message =
             PythonProcess::reading<protocol::FromHost>([this](const protocol::FromHost& message) {
               std::visit([this](const auto& one) { this->receive(one); }, message);
             }),
         .on_exit = [this](const std::string& how) { host_ended(how); }});
    if (!host) return ended(key, child, "cannot start: " + host.error().message);
    host_ = std::move(*host);
    unanswered_orders_ = 0;
    set_stop_timeout(options_.stop_timeout);
  }
  log::info("starting ", key.first, " ", printable(key.second));
  order(protocol::StartChild{key.first, key.second, child.definition.options,
                             std::move(*first_message)});
}

void Engines::receive(const protocol::ChildNews& news) {
  const auto found = children_.find({news.kind, news.name});
  if (found == children_.end()) return;
  auto& [key, child] = *found;
  switch (news.step) {
    case protocol::Step::kForked:
      child.pid = news.pid;
      break;
    case protocol::Step::kReady:
      if (child.state == State::kStarting) child.enter(State::kRunning);
      break;
    case protocol::Step::kChanged:
      log::info("the code of ", key.first, " ", printable(key.second), " has changed");
      child.renew();
      break;
    case protocol::Step::kOverdue:
      log::warning(key.first, " ", printable(key.second), " is killed: it did not stop within ",
                   seconds_text(options_.stop_timeout));
      break;
    case protocol::Step::kEnded:
      ended(key, child, printable(news.how, 1000));
      break;
  }
  reconcile();
}

void Engines::ended(const Key& key, Child& child, const std::string& how) {
  if (child.state == State::kStopping) return child.enter(State::kWaiting);
  const MonoTime now = mono_now();
  if (child.state == State::kRunning && now - child.since >= kSteadyRun) {
    child.backoff.reset();
  }
  const Duration delay = child.backoff.next(random_);
  log::error(key.first, " ", printable(key.second), " ", how, "; it starts again in ",
             seconds_text(delay));
  child.last_failure = how;
  child.retry_at = now + delay;
  child.enter(State::kFailed);
}

void Engines::host_ended(const std::string& how) {
  if (host_->verdict() != Watchdog::Verdict::kWell) {
    log::error("the parent of engines and beacons ", how);
  }
  host_.reset();
  for (auto& [key, child] : children_) {
    if (!child.has_process()) continue;
    // The kernel has killed it with its parent, but not what it had started.
    if (child.pid > 1) kill(-child.pid, SIGKILL);
    ended(key, child, "ended with its parent, which " + how);
  }
  reconcile();
}

void Engines::control(std::string_view command, const Value& arguments,
                      std::function<void(Result<Value>)> reply) {
  if (command == "engines.list") return reply(status(true));
  if (command == "engines.put") return put(arguments, std::move(reply));
  const std::string name(arguments["name"].text());
  const auto found = children_.find({kEngine, name});
  const bool known = found != children_.end() && found->second.wanted;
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

void Engines::put(const Value& arguments, std::function<void(Result<Value>)> reply) {
  const std::string name(arguments["name"].text());
  const Value& options = arguments["options"];
  if (name.empty() || printable(name, kMaxEngineName) != name) {
    return reply(fail("an engine's name is one line of 1 to ", kMaxEngineName, " bytes"));
  }
  if (!options.is_nil() && !options.is_map()) {
    return reply(fail("an engine's options are a map"));
  }
  if (!options.is_nil() && !children_.contains({kEngine, name}) &&
      children_.size() >= kMaxChildren) {
    return reply(fail("at most ", kMaxChildren, " engines and beacons may run"));
  }
  added_.put(name, options, [this, reply = std::move(reply)](const Result<>& saved) {
    if (!saved) return reply(pass_on(saved));
    follow_definitions();
    reply(Value::map());
  });
}

Value Engines::status(bool with_usage) const {
  Value engines = Value::list();
  Value beacons = Value::list();
  const MonoTime now = mono_now();
  for (const auto& [key, child] : children_) {
    const bool failed = child.state == State::kFailed;
    Value row = Value::map({
        {"name", key.second},
        {"source", child.definition.source},
        {"state", kChildStates.at(static_cast<size_t>(child.state))},
        {"state_seconds", to_seconds(now - child.since)},
        {"pid", child.pid != 0 ? Value(child.pid) : Value()},
        {"restarts", std::max<std::int64_t>(child.starts - 1, 0)},
        {"retry_in_seconds", failed ? to_seconds(std::max(child.retry_at, now) - now) : Value()},
        {"last_failure", child.last_failure.empty() ? Value() : child.last_failure},
    });
    if (with_usage) {
      row.set("memory_bytes", child.pid != 0 ? proportional_memory(child.pid) : Value());
      row.set("cpu_seconds",
              child.pid != 0 ? seconds_of_ticks(process_stat(child.pid).cpu_ticks) : Value());
    }
    (key.first == kEngine ? engines : beacons).push(std::move(row));
  }
  return Value::map({{"engines", engines}, {"beacons", beacons}});
}

}  // namespace holdfast::python
