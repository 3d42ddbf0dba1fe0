// Joins trials to the daemon: it makes their new connections, shows them, and reports their ends.
#pragma once

#include <filesystem>
#include <functional>
#include <string>
#include <vector>

#include "agent/daemon/job_layer.h"
#include "agent/daemon/operator_tools.h"
#include "agent/link/link.h"
#include "agent/trial/connection/connection_trial.h"
#include "agent/trial/guard/supervisor.h"
#include "agent/trial/upgrade/last_upgrade.h"

namespace holdfast {

class TrialLayer {
 public:
  struct Callbacks {
    std::function<link::Options()> link_options;  // Those in force.
    std::function<Value()> autosign_grains;
    // Something else of a job's is held back now, or nothing.
    std::function<void()> apply_config;
  };

  // A job that changes root_dir leaves the way back in the state directory of the last start. The
  // first names that, if there is need: call it before the last good config is opened. Call the
  // second as the daemon's user.
  [[nodiscard]] static std::filesystem::path former_state_dir(const config::Paths& paths);
  static void bring_along(const std::filesystem::path& former, const config::Paths& paths);

  // Build it before the link, whose options connection() has a say in. `config` is read as it
  // changes.
  TrialLayer(io::Loop& loop, const config::Config& config, Callbacks callbacks);
  // Before the loop runs.
  void join(link::Link& link, JobLayer& jobs, OperatorTools& tools);

  [[nodiscard]] trial::ConnectionTrial& connection() { return connection_; }
  [[nodiscard]] const trial::ConnectionTrial& connection() const { return connection_; }

 private:
  [[nodiscard]] trial::ConnectionTrial::Callbacks connection_callbacks();
  void prove(link::Options options, Duration limit, std::function<void(Result<std::string>)> done);
  void prove_for_client(const Value& arguments, control::ControlReply reply);
  void visit(const Value& arguments, control::ControlReply reply);
  void trust(const Value& arguments, control::ControlReply reply);
  void report(Value trial, control::ControlReply reply);
  void owes_others(const std::vector<link::GroupSpec>& staying, std::function<void(bool)> tell);
  [[nodiscard]] Value status() const;

  const config::Config& config_;
  Callbacks callbacks_;
  link::Link* link_ = nullptr;
  JobLayer* jobs_ = nullptr;
  size_t proofs_ = 0;
  guard::Supervisor guards_;
  trial::ConnectionTrial connection_;
  upgrade::LastUpgrade upgrade_;
  io::Mailbox mailbox_;
};

}  // namespace holdfast
