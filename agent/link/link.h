// The daemon's connections to all of its masters.
#pragma once

#include <functional>
#include <map>
#include <memory>

#include "agent/api/masters.h"
#include "agent/link/options.h"
#include "base/io/mailbox.h"

namespace holdfast::link {

struct Context;
class DropMemory;
class GroupDriver;
class Master;

class Link final : public api::Masters {
 public:
  struct Callbacks {
    // master_tries has run out.
    std::function<void(const std::string& why)> on_give_up;
    // Optional: the grains to send with a sign-in.
    std::function<Value()> autosign_grains;
    // Optional: sign_in_again() has been called.
    std::function<void()> on_new_key{};
    // Optional: a master's key has been written. That may be after its connect event.
    std::function<void()> on_pinned{};
  };

  // The first event comes on a later turn of the loop. `drops_file` is a DropMemory's.
  Link(io::Loop& loop, Options options, Callbacks callbacks, std::string drops_file = {});
  ~Link() override;

  // Connections that the change does not concern stay as they are.
  void reconfigure(Options options);
  // The network may have changed.
  void check_now();
  // Reports every connected master as disconnected, and closes all.
  void shut_down();

  api::Handle request(api::Request request, std::function<void(api::Reply)> on_reply) override;
  api::Handle hold(const std::string& master) override;
  [[nodiscard]] Result<std::string> sign(std::string_view message) override;
  void sign_in_again() override;
  void keep_trail(const std::string& master, Duration interval) override;
  void set_fleet(const std::string& master, uint64_t fleet_size, uint64_t workers) override;
  [[nodiscard]] std::vector<api::GroupNames> groups() const override;
  [[nodiscard]] std::vector<api::MasterStatus> status() const override;

 private:
  void make_context();
  void build_groups(Duration startup_spread);
  void release_group(const GroupDriver& group, const std::vector<GroupSpec>& successors,
                     Reason why);
  void release_all(Reason why);
  void watch_for_giving_up();
  void consider_giving_up();

  io::Loop& loop_;
  Options options_;
  Callbacks callbacks_;
  io::Mailbox replies_;
  std::unique_ptr<DropMemory> drops_;
  std::unique_ptr<Context> context_;
  api::Handle first_key_load_;
  std::map<std::string, std::unique_ptr<Master>, std::less<>> masters_;
  std::vector<std::unique_ptr<GroupDriver>> groups_;
  bool has_connected_ = false;  // Until then it never gives up, like salt-minion.
  io::Timer give_up_timer_;
};

}  // namespace holdfast::link
