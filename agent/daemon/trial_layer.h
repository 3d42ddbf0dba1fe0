// Joins trials to the daemon: it makes their new connections, shows them, and reports their ends.
#pragma once

#include <functional>
#include <string>

#include "agent/daemon/job_layer.h"
#include "agent/daemon/operator_tools.h"
#include "agent/link/link.h"
#include "agent/trial/guard/supervisor.h"

namespace holdfast {

class TrialLayer {
 public:
  struct Callbacks {
    std::function<link::Options()> link_options;  // Those in force.
    std::function<Value()> autosign_grains;
  };

  // All that it is given must outlive it. `config` is read as it changes.
  TrialLayer(io::Loop& loop, const config::Config& config, OperatorTools& tools, JobLayer& jobs,
             link::Link& link, Callbacks callbacks);

 private:
  void prove(link::Options options, Duration limit, std::function<void(Result<std::string>)> done);
  void prove_for_client(const Value& arguments, control::ControlReply reply);
  void trust(const Value& arguments, control::ControlReply reply);
  void report(Value trial, control::ControlReply reply);
  [[nodiscard]] Value status() const;

  const config::Config& config_;
  JobLayer& jobs_;
  link::Link& link_;
  Callbacks callbacks_;
  size_t proofs_ = 0;
  guard::Supervisor guards_;
  io::Mailbox mailbox_;
};

}  // namespace holdfast
