#include "agent/link/link.h"

#include <algorithm>
#include <cstring>

#include "agent/link/drop_memory.h"
#include "agent/link/group_driver.h"
#include "agent/wire/crypto.h"
#include "base/log.h"

namespace holdfast::link {
namespace {

// Different on every machine, or a fleet's jitter would be none.
uint64_t fresh_seed() {
  uint64_t seed = 0;
  std::memcpy(&seed, wire::random_bytes(sizeof seed).data(), sizeof seed);
  return seed;
}

bool lists(const GroupSpec& group, const MasterSpec& master) {
  return std::find(group.masters.begin(), group.masters.end(), master) != group.masters.end();
}

}  // namespace

Link::Link(io::Loop& loop, Options options, Callbacks callbacks, std::string drops_file)
    : loop_(loop),
      options_(std::move(options)),
      callbacks_(std::move(callbacks)),
      replies_(loop),
      drops_(std::make_unique<DropMemory>(loop, std::move(drops_file))),
      give_up_timer_(loop, [this] { consider_giving_up(); }) {
  make_context();
  build_groups(options_.timing.group.startup_spread);
}

Link::~Link() = default;

void Link::make_context() {
  context_ = std::make_unique<Context>(loop_, options_, fresh_seed());
  context_->autosign_grains = callbacks_.autosign_grains;
  context_->keys.on_pinned(callbacks_.on_pinned);
  context_->on_renewal = [this](const std::string& master) {
    replies_.post([this, master] { renewed_.fire(master); });
  };
  // Now, so that the key exists for an operator to see before any master can be reached.
  first_key_load_ = context_->keys.load_identity([](const KeyStore::IdentityResult&) {});
}

void Link::build_groups(Duration startup_spread) {
  const GroupDriver::Callbacks callbacks{
      .on_connect =
          [this](const api::ConnectEvent& event) {
            has_connected_ = true;
            give_up_timer_.stop();
            connected_.fire(event);
          },
      .on_disconnect =
          [this](const api::DisconnectEvent& event) {
            watch_for_giving_up();
            disconnected_.fire(event);
          },
      .on_publish = [this](const api::Publish& publish) { published_.fire(publish); },
      .on_drops =
          [this](const api::DropsEvent& event) {
            drops_->note(event, options_);
            drops_changed_.fire(event);
          },
      .on_room = [this](const api::RoomEvent& event) { room_.fire(event); }};

  drops_->review(options_);
  auto kept = std::exchange(groups_, {});
  for (const GroupSpec& spec : options_.groups) {
    const auto same = std::find_if(kept.begin(), kept.end(), [&](const auto& group) {
      return group && group->spec() == spec;
    });
    if (same != kept.end()) {
      groups_.push_back(std::move(*same));
      continue;
    }
    std::vector<Master*> members;
    for (const MasterSpec& member : spec.masters) {
      std::unique_ptr<Master>& master = masters_[member.name];
      options_.resolver.seed = context_->random.next();
      if (!master) {
        master = std::make_unique<Master>(*context_, member, options_.resolver);
        if (auto drops = drops_->recall(member.name)) master->recall_drops(std::move(*drops));
      }
      members.push_back(master.get());
    }
    groups_.push_back(std::make_unique<GroupDriver>(*context_, spec, members, callbacks));
    groups_.back()->restart_policy(startup_spread);
  }
  watch_for_giving_up();
}

// The active master stays so if a group of the same name still lists it.
void Link::release_group(const GroupDriver& group, const std::vector<GroupSpec>& successors,
                         Reason why) {
  Master* active = group.active();
  if (active == nullptr) return;
  const auto carries_on = [&](const GroupSpec& successor) {
    return successor.name == group.spec().name && lists(successor, active->spec());
  };
  if (std::any_of(successors.begin(), successors.end(), carries_on)) return;
  active->drop(
      {why, why == Reason::kShutdown ? "the daemon is stopping" : "the config has changed"});
}

void Link::release_all(Reason why) {
  for (const auto& group : groups_) release_group(*group, {}, why);
  groups_.clear();
  masters_.clear();
}

void Link::reconfigure(Options options) {
  const bool retimed =
      options.timing != options_.timing || options.resolver.policy != options_.resolver.policy;
  const bool reconnect = options.sockets != options_.sockets || options.keys != options_.keys;
  if (reconnect) release_all(Reason::kReconfigured);

  const auto is_outdated = [&](const auto& group) {
    return std::find(options.groups.begin(), options.groups.end(), group->spec()) ==
           options.groups.end();
  };
  for (const auto& group : groups_) {
    if (is_outdated(group)) release_group(*group, options.groups, Reason::kReconfigured);
  }
  std::erase_if(groups_, is_outdated);
  std::erase_if(masters_, [&](const auto& entry) {
    return std::none_of(options.groups.begin(), options.groups.end(),
                        [&](const GroupSpec& group) { return lists(group, entry.second->spec()); });
  });

  options_ = std::move(options);
  if (reconnect) make_context();
  context_->timing = options_.timing;
  context_->tls.read_again();
  if (retimed) {
    for (const auto& [name, master] : masters_) master->apply_timing(options_.resolver.policy);
    for (const auto& group : groups_) group->restart_policy(0s);
  }
  build_groups(0s);
}

void Link::check_now() {
  for (const auto& group : groups_) group->check_now();
}

void Link::shut_down() {
  release_all(Reason::kShutdown);
  give_up_timer_.stop();
}

api::Handle Link::request(api::Request request, std::function<void(api::Reply)> on_reply) {
  // Replies go round the loop, so that a caller never runs in the middle of a change of masters.
  const auto callback = std::make_shared<std::function<void(api::Reply)>>(std::move(on_reply));
  const auto deliver = [this, callback](api::Reply reply) {
    replies_.post([callback, reply = std::move(reply)]() mutable {
      if (const auto call = std::exchange(*callback, nullptr)) call(std::move(reply));
    });
  };
  api::Handle sending;
  if (const auto master = masters_.find(request.master); master != masters_.end()) {
    sending = master->second->request(std::move(request), deliver);
  } else {
    deliver(
        tl::unexpected(api::RequestError{api::RequestError::Kind::kNotConnected,
                                         cat("no master is named ", printable(request.master))}));
  }
  return api::Handle([callback, cancel = sending.release()] {
    *callback = nullptr;
    if (cancel) cancel();
  });
}

api::Handle Link::hold(const std::string& master) {
  const auto found = masters_.find(master);
  return found != masters_.end() ? found->second->hold() : api::Handle();
}

Result<std::string> Link::sign(std::string_view message) {
  const std::optional<wire::Identity>& identity = context_->keys.identity();
  if (!identity) return fail("the minion's key is not there yet");
  const wire::Signing signing = identity->algorithms.signing;
  return identity->key.sign(
      message, signing.key_type == wire::KeyType::kRsa ? wire::Hash::kSha256 : signing);
}

void Link::keep_trail(const std::string& master, Duration interval) {
  const auto found = masters_.find(master);
  if (found != masters_.end()) found->second->keep_trail(interval);
}

void Link::sign_in_again() {
  replies_.post([this] {
    if (callbacks_.on_new_key) callbacks_.on_new_key();
    for (const auto& [name, master] : masters_) {
      master->drop({Reason::kReconfigured, "the minion's key has changed"});
    }
  });
}

void Link::set_fleet(const std::string& master, uint64_t fleet_size, uint64_t workers) {
  for (const auto& group : groups_) group->set_fleet(master, {fleet_size, workers});
}

std::vector<api::GroupNames> Link::groups() const {
  std::vector<api::GroupNames> groups;
  for (const GroupSpec& spec : options_.groups) {
    groups.push_back({spec.name});
    for (const MasterSpec& master : spec.masters) groups.back().masters.push_back(master.name);
  }
  return groups;
}

std::vector<api::MasterStatus> Link::status() const {
  std::vector<api::MasterStatus> rows;
  for (const auto& group : groups_) {
    for (const MasterSpec& master : group->spec().masters) {
      rows.push_back(group->status(*masters_.at(master.name)));
    }
  }
  return rows;
}

void Link::watch_for_giving_up() {
  const auto connected = [](const auto& entry) { return entry.second->active(); };
  const std::optional<Duration>& limit = options_.timing.give_up_after;
  if (!limit || !has_connected_ || masters_.empty() ||
      std::any_of(masters_.begin(), masters_.end(), connected)) {
    give_up_timer_.stop();
  } else if (!give_up_timer_.running()) {
    give_up_timer_.start(*limit);
  }
}

void Link::consider_giving_up() {
  std::vector<std::string> faults;
  for (const auto& [name, master] : masters_) {
    const Reason reason = master->fault().reason;
    const bool slow = reason == Reason::kSignInTimeout || master->signing_in();
    // A master that is waiting for an operator has not failed.
    if (reason == Reason::kKeyPending || (slow && options_.timing.wait_out_sign_ins)) {
      return watch_for_giving_up();
    }
    faults.push_back(cat(name, ": ", name_of(reason)));
  }
  callbacks_.on_give_up(join(faults, ", "));
}

}  // namespace holdfast::link
