// Drives Trials on a loop: keeps their store and their timer, and leaves the rest of their actions
// to its owner. It runs in whichever process watches that kind of change, which need not be the
// daemon: a change that may break the daemon needs another watcher.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "agent/trial/trials.h"
#include "base/io/mailbox.h"

namespace holdfast::trial {

// Logs each trial of `now` whose state is news.
void log_changes(const std::vector<Trial>& before, const std::vector<Trial>& now);

class Driver {
 public:
  // See Action. The first two run on threads of their own, so they may block, and must own all
  // that they touch.
  struct Callbacks {
    std::function<Result<bool>(const Trial&)> prepare;
    std::function<std::string(const Trial&)> undo;  // Gives what went wrong, if anything did.
    // Each `done` comes on a later turn of the loop, and not once the driver is gone. What is not
    // sent, the next watcher reports.
    std::function<void(const Trial&, std::function<void(bool sent)> done)> report;
    std::function<void(Duration limit, std::function<void(const Proof&)> done)> prove;
    std::function<void(const Trial&)> stop;
    std::function<void()> on_published;
  };

  // `stored` is what open_trials() gave. No other driver may have the directory.
  Driver(io::Loop& loop, std::string directory, std::vector<Trial> stored, Callbacks callbacks);

  [[nodiscard]] Result<> begin(Trial trial);
  void changed(const std::string& id, const std::string& failure = {});
  void withdraw(const std::string& id, std::string why);

  [[nodiscard]] const Trials& trials() const { return trials_; }
  // Null unless it is published.
  [[nodiscard]] const Trial* find(std::string_view id) const;
  [[nodiscard]] bool idle() const { return trials_.idle() && busy_ == 0; }

 private:
  void drain();
  void carry_out(Action action);
  template <typename Work, typename Done>
  void off_loop(Work work, Done done);

  std::string directory_;
  Callbacks callbacks_;
  Trials trials_;
  size_t busy_ = 0;
  io::Timer timer_;
  io::Mailbox mailbox_;
};

}  // namespace holdfast::trial
