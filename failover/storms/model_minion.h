// The real policies (Group, Pace and PacedWatch), joined as agent/link joins them,
// and what the daemon asks of a master once it is connected: the hello, pillar and start events.
#pragma once

#include <array>
#include <memory>

#include "failover/group.h"
#include "failover/paced_watch.h"
#include "failover/storms/world.h"

namespace holdfast::failover::storms {

class ModelMinion {
 public:
  explicit ModelMinion(World& world);
  ModelMinion(const ModelMinion&) = delete;
  ModelMinion& operator=(const ModelMinion&) = delete;

  // It counts as away until that master has answered its start events, or its job's return.
  void expect_on(size_t master);
  void notice_closed_sockets();
  // Its master has fallen silent, which only the next of them can show.
  void resume_pings();
  void take_job_under_new_key();
  [[nodiscard]] Duration probe_interval() const;

 private:
  struct Path {
    size_t master = 0;
    int run = 0;
    PacedWatch watch;
    bool answered = false;
    bool suspect = false;
    bool wants_pillar = false;
    unsigned worker_probes = 0;
    MonoTime connection_idle_at{};  // on TCP, a second after which a request needs a new one
  };
  using PathPtr = std::shared_ptr<Path>;
  using Then = std::function<void(const PathPtr&)>;

  // Unless the path has ended by then.
  void at(MonoTime time, const PathPtr& path, Then event);
  void step();
  void perform(const Action& action);
  void dial(size_t master);
  void connect(const PathPtr& path, Port port, const Then& opened, const Then& failed = {},
               size_t syn = 0);
  // `work` is zero for a sign-in. No answer comes after `deadline`.
  void ask(const PathPtr& path, Duration work, MonoTime deadline, const Then& answered);
  void insist(const PathPtr& path, Duration work, const Then& answered);
  void sign_in(const PathPtr& path, bool new_key);
  void prove(const PathPtr& path, Duration timeout);
  void connected(const PathPtr& path);
  void send_start_events(const PathPtr& path);
  void watch(const PathPtr& path);
  void probe(const PathPtr& path, Lanes lanes);
  void fail(const PathPtr& path, Reason reason);
  void arrive(size_t master);
  [[nodiscard]] bool reaches(const Path& path) const;

  World& world_;
  Group group_;
  std::array<Pace, 2> paces_;
  std::array<PathPtr, 2> attempts_;
  PathPtr active_;
  std::optional<size_t> pillar_from_;
  std::optional<size_t> expected_on_;
  bool wants_key_ = false;
  MonoTime armed_for_ = kNever;
};

}  // namespace holdfast::failover::storms
