// Tells when a job writes its file in one of Salt's `proc` directories. Nothing else tells the
// daemon of a salt-call.
#pragma once

#include <functional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "base/io/file_watch.h"
#include "base/io/mailbox.h"

namespace holdfast::jobs {

// No later than the start of the job that this machine has just given that jid. A short job may
// have made its changes, and ended, by the time that its file is noticed.
[[nodiscard]] WallTime start_of_new_job(std::string_view jid, WallTime now);

class ProcWatch {
 public:
  // `jid` is empty for a mere prompt to look at the files. It must not destroy this object.
  using Callback = std::function<void(std::string_view jid)>;

  // Makes the directories, and again when one is removed.
  ProcWatch(io::Loop& loop, std::vector<std::string> directories, Callback on_news);

  // Has the removal of that job's file give a prompt.
  void follow(std::string_view jid);

 private:
  void watch();
  void handle_event(int watch, std::string_view name);

  std::vector<std::string> directories_;
  Callback on_news_;
  std::set<int> watches_;
  io::Inotify inotify_;
  io::Timer again_;
  io::Mailbox mailbox_;
};

}  // namespace holdfast::jobs
