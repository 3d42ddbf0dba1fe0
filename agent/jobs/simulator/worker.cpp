// The half of Daemon that stands for minion::Groups, the worker and the master's pillar.

#include "agent/jobs/simulator/world.h"

namespace holdfast::jobs::simulator {

void Daemon::connect(const std::string& master) {
  machine_.note("master ", master, " connects");
  master_ = master;
  state_.handle_connected(master, machine_.now);
  drain_state();
}

void Daemon::disconnect() {
  machine_.note("the master is away");
  state_.handle_disconnected(std::exchange(master_, ""), machine_.now);
  drain_state();
}

void Daemon::refresh_from_bus() {
  state_.handle_refresh_begun(machine_.now);
  ask_worker({});
  drain_state();
}

void Daemon::reload() {
  state_.handle_fetch_wanted(machine_.now);
  state_.handle_refresh_wanted(machine_.now);
  drain_state();
}

void Daemon::drain_state() {
  while (const std::optional<minion::Action> action = state_.poll_action()) {
    switch (*action) {
      case minion::Action::kRefresh:
        ask_worker({});
        break;
      case minion::Action::kFetchPillar:
        fetch_pillar();
        break;
      case minion::Action::kCancelFetch:
        ++fetch_;
        break;
      case minion::Action::kTellPython:
        if (workers_pillar_) ask_worker({Request::Kind::kPillar});
        break;
      case minion::Action::kStore:
        soon([this, store = ++store_, record = minion::to_record(state_.profile())] {
          if (store == store_ && !machine_.disk_full) machine_.stored_profile = record;
        });
        break;
    }
  }
  const MonoTime deadline = state_.next_deadline();
  if (deadline != std::exchange(timer_, deadline) && deadline != kNever) {
    after(deadline - machine_.now, [this, deadline] {
      if (timer_ != deadline) return;
      timer_ = kNever;
      state_.handle_timeout(machine_.now);
      drain_state();
    });
  }
  after(0s, [this] {
    lifecycle_.handle_changed();
    drain();
  });
}

void Daemon::saw_pillar(const Value& pillar) {
  machine_.note("pillar comes: ", pillar.describe());
  has_seen_pillar_ = true;
  const int64_t serial = pillar["serial"].as_int().value_or(0);
  if (pillar["_errors"].is_nil() && serial >= newest_whole_.first) {
    newest_whole_ = {serial, pillar["minion_blackout"].truthy()};
  }
}

void Daemon::fetch_pillar() {
  soon([this, fetch = ++fetch_] {
    soon([this, fetch, pillar = machine_.compile_pillar()] {
      if (fetch != fetch_) return;
      const bool fails = master_.empty() || (!machine_.healing && machine_.random.chance(0.1));
      if (!fails) saw_pillar(pillar);
      state_.handle_own_pillar(fails ? Result<Value>(fail("timed out")) : pillar, machine_.now);
      drain_state();
    });
  });
}

void Daemon::ask_worker(Request request) {
  if (request.kind == Request::Kind::kRun) {
    state_.handle_python_needed(machine_.now);
    drain_state();
  }
  requests_.push_back(std::move(request));
  if (requests_.size() == 1) serve_next();
}

void Daemon::in_worker(Step step) {
  soon([this, worker = worker_, step = std::move(step)] {
    if (worker == worker_) step();
  });
}

void Daemon::serve_next() {
  if (requests_.empty()) return;
  in_worker([this] {
    if (machine_.python_missing) return fail_requests(false);
    if (!workers_pillar_) {
      workers_pillar_ = state_.profile().pillar;
      resume_parked();
    }
    const Request request = requests_.front();
    if (request.kind == Request::Kind::kRefresh) return serve_refresh();
    if (request.kind == Request::Kind::kPillar) workers_pillar_ = state_.profile().pillar;
    pid_t pid = 0;
    if (request.kind == Request::Kind::kRun) {
      pid = machine_.fork({.key = request.key, .attempt = request.attempt, .python = true});
      const bool meets_state_run = machine_.histories.at(request.key).deadline &&
                                   !machine_.healing && machine_.random.chance(0.3);
      meets_state_run ? machine_.yield(pid) : machine_.ask_for_leave(pid);
    }
    // The worker may die between the fork and its word of it.
    in_worker([this, pid, request] {
      requests_.pop_front();
      serve_next();
      if (pid == 0) return;
      watched_.try_emplace(pid, request.key, request.attempt);
      if (!machine_.processes.at(pid).alive) exited(pid);
    });
  });
}

void Daemon::serve_refresh() {
  using Outcome = minion::Refresh::Outcome;
  const auto finish = [this](Outcome outcome) {
    in_worker([this, outcome] {
      requests_.pop_front();
      serve_next();
      state_.handle_report({.grains = Value::map()}, machine_.now);
      state_.handle_refresh_ended({outcome}, machine_.now);
      drain_state();
    });
  };
  if (master_.empty()) return finish(Outcome::kPostponed);
  if (!machine_.healing && machine_.random.chance(0.1)) return finish(Outcome::kNoPillar);
  const auto offer = [this, finish, pillar = machine_.compile_pillar()] {
    saw_pillar(pillar);
    const minion::Verdict verdict = state_.handle_python_pillar(pillar, machine_.now);
    drain_state();
    if (verdict == minion::Verdict::kFetchAgain) return serve_refresh();
    workers_pillar_ = verdict == minion::Verdict::kUseIt ? pillar : state_.profile().pillar;
    finish(Outcome::kDone);
  };
  const bool hangs = !machine_.healing && machine_.random.chance(0.15);
  after(hangs ? 7s : 0s, [this, offer, worker = worker_] {
    if (worker == worker_) in_worker(offer);
  });
}

void Daemon::kill_worker() {
  machine_.note("the worker is killed");
  fail_requests(true);
  // It is started again for the sake of parked jobs.
  after(2s, [this] { ask_worker({Request::Kind::kPillar}); });
}

void Daemon::fail_requests(bool may_pass) {
  using Outcome = minion::Refresh::Outcome;
  ++worker_;
  workers_pillar_.reset();
  for (const Request& request : std::exchange(requests_, {})) {
    if (request.kind == Request::Kind::kRefresh) {
      state_.handle_refresh_ended({may_pass ? Outcome::kFailed : Outcome::kMissing}, machine_.now);
      drain_state();
    } else if (request.kind == Request::Kind::kRun) {
      lifecycle_.handle_launch_failed(request.key, request.attempt, "", may_pass);
      drain();
    }
  }
}

void Daemon::resume_parked() {
  after(3s, [this, worker = worker_] {
    if (worker != worker_ || (machine_.healing && is_at_rest())) return;
    for (const Key& key : machine_.state_queue) {
      machine_.ask_for_leave(machine_.fork(
          {.key = key, .attempt = cat(machine_.random.next()), .python = true, .resumes = true}));
    }
    resume_parked();
  });
}

void Daemon::check_rest() {
  machine_.require(is_at_rest(), "the daemon does not come to rest");
  machine_.require(state_.profile().pillar == machine_.compile_pillar(),
                   "the master's pillar does not come into force");
  machine_.require(!workers_pillar_ || workers_pillar_ == state_.profile().pillar,
                   "Python has another pillar than the daemon");
  machine_.require(state_.profile().without_python == machine_.python_missing,
                   "a Python that works is done without");
}

}  // namespace holdfast::jobs::simulator
