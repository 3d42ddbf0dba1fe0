// The daemon's side of guards: it keeps a watcher running while one is needed, and reads its store.
#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "agent/trial/guard/protocol.h"
#include "agent/trial/trial.h"
#include "base/io/mailbox.h"
#include "base/io/process.h"

namespace holdfast::guard {

class Supervisor {
 public:
  using Done = std::function<void(const Result<>&)>;

  // Takes up the guards that are open.
  Supervisor(io::Loop& loop, Places places);

  // Reads the store again. With `needed`, a watcher is started even if no guard is open.
  void look(bool needed, Done done = {});
  [[nodiscard]] const std::vector<trial::Trial>& trials() const { return trials_; }

 private:
  void read();
  [[nodiscard]] Result<> start_watcher();

  io::Loop& loop_;
  Places places_;
  std::vector<trial::Trial> trials_;
  std::vector<Done> waiting_;
  bool needed_ = false;
  bool reading_ = false;
  bool again_ = false;
  std::string problem_;
  std::optional<io::Process> watcher_;
  io::Timer timer_;
  io::Mailbox mailbox_;
};

}  // namespace holdfast::guard
