// Keeps one group's profile, and knows whether it is fresh enough for jobs to run on it.
//
// Jobs wait at the start, on a switch of master and while Salt refreshes. The wait ends with
// Python's snapshot. If Python fails or takes too long, the group fetches pillar itself.
//
// Probes wait less. At the start and on a switch they go by what was last known, if anything is.
// During a refresh they wait kProbePatience at most.
//
// Timers: patience_ bounds the wait for Python, probe_patience_ that of probes, and retry_ paces
// our own requests for pillar.
#pragma once

#include <functional>
#include <string>

#include "agent/api/masters.h"
#include "agent/jobs/options.h"
#include "agent/jobs/profile.h"
#include "agent/jobs/profile_store.h"
#include "agent/supervisor/types.h"
#include "base/backoff.h"
#include "base/io/loop.h"

namespace holdfast::jobs {

class Group {
 public:
  static constexpr Duration kProbePatience = 2s;

  // `on_ready` says that one of the two answers below may have turned true.
  Group(io::Loop& loop, api::Masters& masters, const Options& options, ProfileStore& store,
        std::string name, std::function<void()> on_ready);
  Group(const Group&) = delete;
  Group& operator=(const Group&) = delete;

  [[nodiscard]] bool is_fresh() const { return profile_.whole_pillar && !waiting_; }
  [[nodiscard]] bool answers_probes() const { return known_ && !probe_patience_.running(); }
  [[nodiscard]] const Profile& profile() const { return profile_; }
  // The active master; empty while there is none.
  [[nodiscard]] const std::string& master() const { return master_; }
  [[nodiscard]] Value status() const;

  // `refreshing`: Python is fetching pillar from this master.
  void connected(const std::string& master, bool refreshing);
  void disconnected(const std::string& master);
  void refresh_begun();
  void take_snapshot(const supervisor::Snapshot& snapshot);
  void python_failed(const std::string& reason);
  // For when Python cannot: has jobs wait, and asks the master for pillar.
  void refresh_without_python();

 private:
  void wait();
  void settle();
  void guess_grains();
  void fetch_pillar();
  void take_pillar(const api::Reply& reply);

  api::Masters& masters_;
  const Options& options_;
  ProfileStore& store_;
  std::string name_;
  std::function<void()> on_ready_;

  Profile profile_;
  bool known_ = false;  // Whether the profile at least says if there is a blackout.
  bool waiting_ = true;
  std::string master_;
  std::string last_master_;
  std::string problem_;
  io::Timer patience_;
  io::Timer probe_patience_;

  bool pillar_owed_ = true;
  api::Handle pillar_request_;
  io::Timer retry_;
  Backoff backoff_;
  Random random_;
};

}  // namespace holdfast::jobs
