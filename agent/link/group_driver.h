// Joins the masters of one group to the policy that chooses among them.
#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "agent/link/master.h"
#include "failover/group.h"

namespace holdfast::link {

// The indices of a group's masters, most preferred first.
[[nodiscard]] std::vector<size_t> order_of_preference(const GroupSpec& spec,
                                                      std::string_view minion_id, Random& random);

class GroupDriver {
 public:
  struct Callbacks {
    std::function<void(const api::ConnectEvent&)> on_connect;
    std::function<void(const api::DisconnectEvent&)> on_disconnect;
    std::function<void(const api::Publish&)> on_publish;
    std::function<void(const api::DropsEvent&)> on_drops;
    std::function<void(const api::RoomEvent&)> on_room;
  };

  // `masters` are in the order of `spec`, and outlive the driver. One of them may be active, and
  // announced under this group's name, already.
  GroupDriver(Context& context, GroupSpec spec, const std::vector<Master*>& masters,
              Callbacks callbacks);
  GroupDriver(const GroupDriver&) = delete;
  GroupDriver& operator=(const GroupDriver&) = delete;
  ~GroupDriver();

  // Begins again with the context's timing; the active connection stays.
  void restart_policy(Duration startup_spread);
  void check_now();
  // Does nothing for a master of another group.
  void set_fleet(const std::string& master, failover::Fleet fleet);

  [[nodiscard]] const GroupSpec& spec() const { return spec_; }
  [[nodiscard]] Master* active() const;
  [[nodiscard]] api::MasterStatus status(const Master& master) const;

 private:
  void handle(size_t index, Master::News news);
  void act();
  void apply_pace();
  void owe_room(bool owed);
  void perform(const failover::Action& action);
  void announce_connect(const Master& master, Reason reason);
  void announce_disconnect(const Master& master, const Endpoint& address, Reason reason,
                           bool draining);

  Context& context_;
  GroupSpec spec_;
  std::vector<Master*> masters_;  // in order of preference
  Callbacks callbacks_;
  std::unique_ptr<failover::Group> policy_;
  io::Timer timer_;

  std::vector<std::optional<Endpoint>> announced_;  // each master's address, as last announced
  MonoTime room_by_ = kNever;                       // set if the last connect said `crowded`
  std::optional<MonoTime> outage_since_;
  std::optional<Reason> outage_cause_;
};

}  // namespace holdfast::link
