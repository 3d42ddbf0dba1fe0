#include "agent/trial/driver.h"

#include <algorithm>
#include <memory>

#include "agent/trial/store.h"
#include "base/clock.h"
#include "base/log.h"

namespace holdfast::trial {

void log_changes(const std::vector<Trial>& before, const std::vector<Trial>& now) {
  for (const Trial& trial : now) {
    const auto known = std::ranges::find(before, trial.id, &Trial::id);
    if (known == before.end() ? trial.settled() : describe(*known) == describe(trial)) continue;
    if (known != before.end() && known->state == trial.state) continue;
    const bool well = trial.on_trial() || trial.state == State::kKept;
    log::at(well ? log::Level::kInfo : log::Level::kWarning, "Trial of ", trial.name, ": ",
            describe(trial));
  }
}

Driver::Driver(io::Loop& loop, std::string directory, std::vector<Trial> stored,
               Callbacks callbacks)
    : directory_(std::move(directory)),
      callbacks_(std::move(callbacks)),
      trials_(std::move(stored), boot_id(), mono_now()),
      timer_(loop, [this] { drain(); }),
      mailbox_(loop) {
  timer_.start(0s);
}

Result<> Driver::begin(Trial trial) {
  timer_.start(0s);
  return trials_.begin(std::move(trial));
}

void Driver::changed(const std::string& id, const std::string& failure) {
  trials_.handle_changed(id, failure, mono_now());
  timer_.start(0s);
}

void Driver::withdraw(const std::string& id, std::string why) {
  trials_.withdraw(id, std::move(why));
  timer_.start(0s);
}

const Trial* Driver::find(std::string_view id) const {
  const auto found = std::ranges::find(trials_.published(), id, &Trial::id);
  return found != trials_.published().end() ? &*found : nullptr;
}

void Driver::drain() {
  while (std::optional<Action> action = trials_.poll(mono_now())) carry_out(std::move(*action));
  timer_.start_at(trials_.next_deadline());
}

template <typename Work, typename Done>
void Driver::off_loop(Work work, Done done) {
  const auto outcome = std::make_shared<decltype(work())>();
  ++busy_;
  mailbox_.run_off_loop([outcome, work = std::move(work)] { *outcome = work(); },
                        [this, outcome, done = std::move(done)] {
                          --busy_;
                          done(*outcome);
                          drain();
                        });
}

void Driver::carry_out(Action action) {
  const std::string id = action.trial.id;
  switch (action.kind) {
    case Action::Kind::kStore:
      return off_loop([directory = directory_,
                       records = action.records] { return write_trials(directory, records); },
                      [this](const Result<>& stored) {
                        if (!stored && trials_.durable()) log::error(stored.error().message);
                        trials_.handle_stored(stored, mono_now());
                        callbacks_.on_published();
                      });
    case Action::Kind::kPrepare:
      return off_loop(std::bind_front(callbacks_.prepare, action.trial),
                      [this, id](const Result<bool>& answered) {
                        trials_.handle_prepared(id, answered, mono_now());
                      });
    case Action::Kind::kProve:
      return callbacks_.prove(action.limit, [this, number = action.number](const Proof& proof) {
        trials_.handle_proof(number, proof, mono_now());
        drain();
      });
    case Action::Kind::kStop:
      return callbacks_.stop(action.trial);
    case Action::Kind::kUndo:
      return off_loop(std::bind_front(callbacks_.undo, action.trial),
                      [this, id](const std::string& trouble) {
                        trials_.handle_undone(id, trouble, mono_now());
                      });
    case Action::Kind::kReport:
      ++busy_;
      return callbacks_.report(action.trial, [this, id](bool sent) {
        --busy_;
        if (sent) trials_.handle_reported(id);
        drain();
      });
  }
}

}  // namespace holdfast::trial
