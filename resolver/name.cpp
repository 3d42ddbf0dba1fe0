#include "resolver/name.h"

#include <utility>

#include "base/clock.h"
#include "resolver/address_file.h"
#include "resolver/local_files.h"
#include "resolver/lookup.h"
#include "resolver/system_lookup.h"

namespace holdfast::resolver {

Name::Name(io::Loop& loop, std::string host, Options options, std::function<void()> on_change)
    : loop_(loop),
      host_(std::move(host)),
      first_timeout_(options.first_timeout),
      on_change_(std::move(on_change)),
      dns_cache_(options.policy, options.seed, mono_now()),
      timer_(loop, [this] { advance(); }) {
  // c-ares 1.18 would send an IPv4 literal to DNS.
  if (const auto literal = IpAddress::parse(host_)) {
    dns_cache_.pin(*literal);
    return;
  }
  hosts_ = std::make_unique<HostsFile>(host_);
  system_ = std::make_unique<SystemLookup>(loop, host_, [this] { ask_now(); });
  if (!options.directory.empty()) {
    kept_ = std::make_unique<AddressFile>(loop, options.directory, host_);
    dns_cache_.remember(kept_->load());
    if (options.read_only) kept_.reset();
  }
  rearm();
}

Name::~Name() = default;

void Name::ask_now() {
  dns_cache_.ask_now();
  rearm();
}

void Name::set_healthy(bool healthy) {
  dns_cache_.set_healthy(healthy, mono_now());
  rearm();
}

void Name::set_policy(const Policy& policy) {
  dns_cache_.set_policy(policy);
  rearm();
}

void Name::rearm() { timer_.start_at(dns_cache_.next_deadline()); }

// Runs only from the timer, so no channel is destroyed inside a callback of c-ares.
void Name::advance() {
  bool changed = false;
  for (bool again = true; again;) {
    const DnsCache::Actions actions = dns_cache_.poll(mono_now());
    for (const RoundId round : actions.ended) lookups_.erase(round);
    if (actions.start) start_round(*actions.start);
    changed |= actions.changed;
    again = actions.start.has_value();
  }
  rearm();
  if (!changed) return;

  if (kept_ && (source() == Source::kDns || source() == Source::kSystem)) {
    kept_->store(addresses());
  }
  // A copy, because the callback may destroy this object.
  const auto on_change = on_change_;
  on_change();
}

void Name::start_round(RoundId round) {
  const NameServices services = read_name_services();
  const auto listed = services.hosts_file_first ? hosts_->addresses() : std::vector<IpAddress>();
  dns_cache_.handle_hosts(round, listed);
  if (!listed.empty()) return;

  lookups_[round] = std::make_unique<Lookup>(
      loop_, host_, first_timeout_, services.needs_c_library ? system_.get() : nullptr,
      [this, round](Family family, Answer answer) {
        dns_cache_.handle_answer(round, family, std::move(answer), mono_now());
        rearm();
      });
}

}  // namespace holdfast::resolver
