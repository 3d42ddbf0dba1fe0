// One configured master: its name's addresses, its paths, and what is known of it. It has at most
// one active path and one attempt, and any number that are on their way out. It decides nothing:
// it reports to its group and does as told.
#pragma once

#include <functional>
#include <list>
#include <memory>

#include "agent/api/masters.h"
#include "agent/link/drop_watch.h"
#include "agent/link/path.h"
#include "base/io/mailbox.h"

namespace holdfast::link {

class Master {
 public:
  enum class News {
    kAnswered,       // the attempt
    kUp,             // the attempt
    kAttemptFailed,  // see fault()
    kSuspicion,      // see suspect()
    kLost,           // the active path; see fault()
    kGap,            // the path that the active one replaced had failed; see fault()
    kAddresses,      // the name has new ones
    kStanding,       // see address_gone(), crowded() and outdated()
    kDrops,          // see dropping()
  };
  struct Callbacks {
    std::function<void(News)> on_news;
    std::function<void(Value load)> on_job;
    std::function<void(const std::optional<api::Drops>&)> on_drops;
  };

  Master(Context& context, MasterSpec spec, const resolver::Options& resolver);
  Master(const Master&) = delete;
  Master& operator=(const Master&) = delete;
  ~Master();

  void set_callbacks(Callbacks callbacks) { callbacks_ = std::move(callbacks); }
  void apply_timing(const resolver::Policy& policy);
  void set_fleet(failover::Fleet fleet);

  void dial();
  void sign_in();
  void abandon();
  void promote(Reason why);
  // Lets the active path's jobs through.
  void open();
  // Gives up the active path, which drains.
  void retire(Reason why);
  // Ends the active path, and reports it as lost.
  void drop(const Fault& fault);
  void check_now();
  void keep_trail(Duration interval);
  // Raises the alarm of an earlier connection again. It is no cause to leave: that takes a new
  // drop.
  void recall_drops(api::Drops drops);
  // Its name needs watching closely only while its group has no working master.
  void set_needed(bool needed) { name_.set_healthy(!needed); }

  // Errors go to `done` too, perhaps inside the call.
  api::Handle request(api::Request request, const std::function<void(api::Reply)>& done);
  api::Handle hold();

  [[nodiscard]] const MasterSpec& spec() const { return spec_; }
  [[nodiscard]] bool active() const { return active_ != nullptr; }
  [[nodiscard]] bool suspect() const { return active_ && active_->suspect(); }
  [[nodiscard]] bool crowded() const { return active_ && active_->crowded(); }
  [[nodiscard]] bool outdated() const { return active_ && active_->outdated(); }
  // Since it was chosen, it has sent a job that could not be taken, as the next will not be.
  [[nodiscard]] bool dropping() const { return dropping_; }
  [[nodiscard]] bool quiet() const { return active_ && active_->quiet(); }
  [[nodiscard]] const failover::Pace& pace() const { return pace_; }
  [[nodiscard]] bool address_gone() const;
  [[nodiscard]] const Fault& fault() const { return fault_; }
  // Of the active path, or the last.
  [[nodiscard]] const std::optional<Endpoint>& address() const { return address_; }
  [[nodiscard]] MonoTime last_well() const { return last_well_; }
  [[nodiscard]] Duration last_round_trip() const { return last_round_trip_; }
  [[nodiscard]] bool signing_in() const;
  // Of the active path; without one, as configured or last detected.
  [[nodiscard]] std::optional<wire::Transport> transport() const;
  // All but the group's name and the next attempt.
  [[nodiscard]] api::MasterStatus status() const;

 private:
  struct Leaving {
    std::shared_ptr<Path> path;
    bool replaced = false;  // by another path to this master, and not yet known to have had no gap
  };

  void take_job(Value load);
  void note_drop(api::Drops drops);
  void report_drops();
  void name_changed();
  void path_changed(Path& path);
  void health_changed();
  void attempt_changed();
  void leaving_changed(Leaving& leaving);
  void note_failure(const Fault& fault);
  void let_go(std::shared_ptr<Path> path, bool replaced);
  void sweep();
  void bury(std::shared_ptr<Path> path, const Fault& fault);

  Context& context_;
  MasterSpec spec_;
  Callbacks callbacks_;
  failover::Pace pace_;
  resolver::Name name_;
  std::vector<IpAddress> addresses_;
  wire::SerialWindow serials_;
  std::shared_ptr<Line> line_ = std::make_shared<Line>();
  // It outlives a path: connecting again mends no setting.
  DropWatch drop_watch_;
  std::optional<bool> reported_lasting_;
  bool dropping_ = false;
  io::Timer drop_timer_{context_.loop, [this] { report_drops(); }};

  std::shared_ptr<Path> attempt_;
  std::shared_ptr<Path> active_;
  std::list<Leaving> leaving_;
  std::shared_ptr<int> holds_ = std::make_shared<int>();  // one owner for each hold
  io::Timer sweep_timer_;
  io::Mailbox graveyard_;

  std::optional<Endpoint> address_;
  std::optional<Endpoint> last_tried_;
  std::optional<IpAddress> shunned_;
  std::optional<wire::Transport> transport_;  // as last spoken, until it is found wrong
  std::optional<uint16_t> publish_port_;
  int publish_port_misses_ = 0;
  bool doubted_ = false;
  bool suspected_ = false;

  Reason chosen_for_ = Reason::kStartup;
  Fault fault_{Reason::kStartup};
  std::optional<Reason> logged_;
  MonoTime since_;
  MonoTime dialed_at_{};
  MonoTime last_well_;
  Duration last_round_trip_{};
  uint64_t sign_ins_ = 0;
  uint64_t failed_attempts_ = 0;
};

}  // namespace holdfast::link
