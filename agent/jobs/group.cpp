#include "agent/jobs/group.h"

#include <ifaddrs.h>
#include <net/if.h>

#include <set>

#include "agent/wire/msgpack.h"
#include "base/address.h"
#include "base/clock.h"
#include "base/log.h"

namespace holdfast::jobs {
namespace {

// Compiling pillar is the dearest thing that a fleet can ask of its master.
constexpr BackoffOptions kPillarRetries{.first = 2s, .cap = 5min, .jitter = 0.5};

Value own_addresses(Family family) {
  std::set<IpAddress> found;
  ifaddrs* first = nullptr;
  if (getifaddrs(&first) != 0) return Value::list();
  for (const ifaddrs* entry = first; entry != nullptr; entry = entry->ifa_next) {
    if (entry->ifa_addr == nullptr) continue;
    std::optional<Endpoint> endpoint = Endpoint::from_sockaddr(entry->ifa_addr);
    if (!endpoint || endpoint->address.family != family) continue;
    endpoint->address.scope = 0;
    found.insert(endpoint->address);
  }
  freeifaddrs(first);
  Value addresses = Value::list();
  for (const IpAddress& address : found) addresses.push(address.to_string());
  return addresses;
}

Value pillar_request(const Value& grains, const Value& salt) {
  const bool from_saltenv = salt["pillarenv_from_saltenv"].truthy() && !salt["pillarenv"].truthy();
  const Value& saltenv = salt[salt.find("saltenv") != nullptr ? "saltenv" : "environment"];
  Value extra = Value::map();
  for (const Value& key : salt["pass_to_ext_pillars"].items()) {
    if (const Value* value = salt.find(key.text())) extra.set(key.text(), *value);
  }
  return Value::map({{"cmd", "_pillar"},
                     {"grains", grains},
                     {"saltenv", saltenv},
                     {"pillarenv", from_saltenv ? saltenv : salt["pillarenv"]},
                     {"pillar_override", Value::map()},
                     {"extra_minion_data", extra},
                     {"ver", "2"}});
}

}  // namespace

Group::Group(io::Loop& loop, api::Masters& masters, const Options& options, ProfileStore& store,
             std::string name, std::function<void()> on_ready)
    : masters_(masters),
      options_(options),
      store_(store),
      name_(std::move(name)),
      on_ready_(std::move(on_ready)),
      patience_(loop,
                [this] {
                  python_failed(cat("no grains and pillar from Salt's Python within ",
                                    seconds_text(options_.refresh_timeout)));
                }),
      probe_patience_(loop, [this] { on_ready_(); }),
      retry_(loop, [this] { fetch_pillar(); }),
      backoff_(kPillarRetries),
      random_(static_cast<uint64_t>(wall_now().time_since_epoch().count())) {
  if (std::optional<Profile> remembered = store_.recall(name_)) {
    profile_ = std::move(*remembered);
    known_ = true;
  }
  guess_grains();
}

Value Group::status() const {
  return Value::map({{"group", name_},
                     {"ready", is_fresh()},
                     {"native_only", profile_.without_python},
                     {"problem", problem_.empty() ? Value() : Value(problem_)}});
}

void Group::connected(const std::string& master, bool refreshing) {
  master_ = master;
  if (master != std::exchange(last_master_, master)) {
    pillar_owed_ = true;
    pillar_request_.reset();
  }
  // Whoever has been without this minion is not kept waiting for its ping.
  probe_patience_.stop();
  if (profile_.without_python) {
    if (pillar_owed_) refresh_without_python();
  } else if (refreshing || waiting_) {
    wait();
  }
  on_ready_();
}

void Group::disconnected(const std::string& master) {
  if (master == master_) master_.clear();
}

void Group::refresh_begun() {
  // A Python that has failed is tried again and again. That must not hold jobs up each time.
  if (profile_.without_python || waiting_) return;
  wait();
  probe_patience_.start(kProbePatience);
}

void Group::wait() {
  waiting_ = true;
  if (!patience_.running()) patience_.start(options_.refresh_timeout);
}

void Group::take_snapshot(const supervisor::Snapshot& snapshot) {
  profile_.grains = snapshot.grains;
  profile_.collected_grains = true;
  profile_.environment = snapshot.environment;
  profile_.native_matching = snapshot.native_matching;
  profile_.verdicts = Value::map();
  for (const auto& [function, verdict] : snapshot.verdicts)
    profile_.verdicts.set(function, verdict);
  if (!snapshot.has_pillar) return;
  if (std::exchange(profile_.without_python, false)) log::info("Salt's Python works again");
  problem_.clear();
  profile_.pillar = snapshot.pillar;
  profile_.whole_pillar = true;
  pillar_owed_ = false;
  pillar_request_.reset();
  settle();
}

void Group::python_failed(const std::string& reason) {
  problem_ = reason;
  if (std::exchange(profile_.without_python, true)) return;
  log::warning("serving native functions only: ", reason);
  refresh_without_python();
}

void Group::refresh_without_python() {
  patience_.stop();
  waiting_ = true;
  pillar_owed_ = true;
  backoff_.reset();
  pillar_request_.reset();
  fetch_pillar();
}

void Group::settle() {
  waiting_ = false;
  known_ = true;
  patience_.stop();
  probe_patience_.stop();
  store_.remember(name_, profile_);
  on_ready_();
}

// The last that Salt collected, if any, brought up to date as far as we can by ourselves.
void Group::guess_grains() {
  if (!profile_.collected_grains) profile_.grains = Value::map();
  profile_.grains.set("id", options_.id);
  profile_.grains.set("ipv4", own_addresses(Family::kV4));
  profile_.grains.set("ipv6", own_addresses(Family::kV6));
  for (const auto& [name, value] : options_.configured_grains.entries()) {
    if (name.as_string() != nullptr) profile_.grains.set(name.text(), value);
  }
}

void Group::fetch_pillar() {
  if (!pillar_owed_ || pillar_request_ || master_.empty()) return;
  guess_grains();
  pillar_request_ =
      masters_.request({.master = master_, .load = pillar_request(profile_.grains, options_.salt)},
                       [this](const api::Reply& reply) { take_pillar(reply); });
}

void Group::take_pillar(const api::Reply& reply) {
  pillar_request_.reset();
  Result<Value> pillar = reply ? wire::unpack(*reply) : Result<Value>(fail(reply.error().message));
  if (pillar && pillar->as_map() == nullptr) pillar = fail("the master's answer is not a map");
  if (pillar) {
    profile_.pillar = std::move(*pillar);
    profile_.whole_pillar = true;
    pillar_owed_ = false;
  } else {
    if (backoff_.failures() == 0) log::warning("cannot fetch pillar: ", pillar.error().message);
    retry_.start(backoff_.next(random_));
  }
  // As in Salt, a refresh that fails leaves the pillar before it in force. With none, jobs go on
  // waiting: it may be the pillar that forbids them.
  if (profile_.whole_pillar) settle();
}

}  // namespace holdfast::jobs
