// Keeps one Python server going for as long as it is needed, and remembers what the next needs.
//
//   idle --a request, or the schedule is soon due--> starting --it speaks--> running
//   running --it says "leaving"--> idle, or starting if requests are left, which are sent again
//   starting, running --it dies, or is silent or stuck--> failed: every open request fails,
//       with EAGAIN if it was killed or hung
//   failed --a request, or the back-off--> starting
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>

#include "agent/python/python_process.h"
#include "agent/python/schedule_alarm.h"
#include "agent/python/types.h"
#include "base/backoff.h"
#include "base/io/mailbox.h"

namespace holdfast::python {

class Server {
 public:
  static constexpr size_t kMaxOpenRequests = 10'000;

  using OnDone = std::function<void(const Result<protocol::Done>& answer)>;

  struct Callbacks {
    // Adds to the first message what only the owner knows. Called before every start.
    std::function<Result<>(protocol::Start& start)> prepare;
    std::function<void(const protocol::Bus&)> on_bus;
    std::function<void(protocol::Snapshot)> on_snapshot;
  };

  // `options` must outlive this, and is read at every start.
  Server(io::Loop& loop, const Options& options, Callbacks callbacks);
  Server(const Server&) = delete;
  Server& operator=(const Server&) = delete;

  // Starts a server if none runs. Calls back once, and not from inside this call.
  void request(protocol::Request request, OnDone on_done, bool connected = false);
  void wake();
  // The next request is served by a new server, which starts from the options and not the snapshot.
  void reload();
  // Fails every open request and lets the server go.
  void abandon(const Error& error);

  [[nodiscard]] bool resident() const { return process_ != nullptr; }
  [[nodiscard]] Result<std::unique_ptr<PythonProcess>> start_python(
      const std::string& role, PythonProcess::Callbacks callbacks);
  [[nodiscard]] Result<protocol::Start> first_message();
  [[nodiscard]] WorkerStatus status() const;

 private:
  struct Request {
    protocol::Numbered message;
    OnDone on_done;
  };

  [[nodiscard]] bool is_ready() const;
  void start();
  void launch();
  void receive(protocol::FromServer message);
  void take(const protocol::Salt& salt);
  void take(protocol::Snapshot snapshot);
  void take(protocol::Timetable timetable);
  void take(protocol::Alive /*alive*/) {}
  void take(const protocol::Done& done);
  void take(protocol::Leaving leaving);
  void ended(const std::string& how);
  void failed(const std::string& reason, bool may_pass = false);
  [[nodiscard]] Duration step_limit() const;

  io::Loop& loop_;
  const Options& options_;
  Callbacks callbacks_;
  Result<Installation> installation_ = fail("Salt's Python has not been looked for yet");
  bool looking_ = false;
  std::unique_ptr<PythonProcess> process_;
  std::map<int64_t, Request> requests_;
  std::vector<OnDone> refused_;
  int64_t last_id_ = 0;

  Value snapshot_;
  Value timetable_;
  // Counts of reloads: asked for, known to the running server, and reflected in the snapshot.
  uint64_t reloads_ = 0;
  uint64_t reloads_at_start_ = 0;
  uint64_t reloads_in_snapshot_ = 0;

  bool has_scheduled_jobs_ = false;
  ClockSetting clock_at_start_;
  std::optional<Duration> wanted_at_;  // Since the boot. None once a server is ready.
  // Doubled for each server that was stuck, since it may only have been slower still.
  int step_factor_ = 1;

  WorkerStatus status_;
  MonoTime started_at_;
  Backoff backoff_;
  Random random_;
  io::Mailbox mailbox_;
  io::Timer start_timer_;
  ScheduleAlarm alarm_;
  io::Timer refusal_timer_;
};

}  // namespace holdfast::python
