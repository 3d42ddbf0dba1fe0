#include "agent/trial/connection/connection_trial.h"

#include <unistd.h>

#include <algorithm>

#include "agent/config/snapshot.h"
#include "agent/masters/message.h"
#include "agent/python/codec.h"
#include "agent/trial/store.h"
#include "agent/wire/msgpack.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/log.h"

namespace holdfast::trial {
namespace {

constexpr int kEditsVersion = 1;
constexpr Duration kLookForDebts = 100ms;
constexpr Duration kLongestRetryPause = 5min;
constexpr Duration kRetryLimit = 30s;

std::string name_for(const JobsEdits& edits, const config::Config& config) {
  std::vector<std::string> parts;
  for (const auto& [name, digest] : edits) {
    parts.push_back(name != kConfigEdit ? name
                                        : "the settings for " + join(config.texts("master"), ", "));
  }
  return printable("a job's change of " + join(parts, " and "));
}

}  // namespace

ConnectionTrial::ConnectionTrial(io::Loop& loop, const config::Config& config, Callbacks callbacks)
    : loop_(loop),
      config_(config),
      callbacks_(std::move(callbacks)),
      directory_(config.paths().state_dir / "connection"),
      job_times_(loop, directory_ + "/jobs"),
      accepted_(Accepted::load(directory_, config.id(), callbacks_.options_of)),
      watch_(
          loop, config,
          [this] {
            return EditWatch::Question{accepted_.value(), job_times_.spans(), {edits_, authors_}};
          },
          std::bind_front(&ConnectionTrial::seen, this)),
      random_(std::hash<std::string>()(masters::new_uid())),
      retry_(loop, [this] { try_again(); }),
      look_(loop, [this] { leave_when_paid(); }),
      accepted_writer_(loop, "after a restart, a job's change of the config could not be undone"),
      edits_writer_(loop, "a trial of the config may not outlast a restart") {
  Result<std::vector<Trial>> stored = open_trials(directory_);
  if (!stored && stored.error().code == ENOTSUP) {
    log::error("Jobs' changes of the config are not put on trial: ", stored.error().message);
    return;
  }
  logged_ = stored.value_or(std::vector<Trial>());
  driver_.emplace(loop, directory_, logged_,
                  Driver::Callbacks{// Jobs count only once a master has answered.
                                    .prepare = [](const Trial&) { return true; },
                                    .undo = [](const Trial&) { return std::string(); },
                                    .report = callbacks_.report,
                                    .prove = std::bind_front(&ConnectionTrial::prove, this),
                                    .stop = [](const Trial&) {},
                                    .on_published = [this] { advance(); }});
  Value edits =
      wire::unpack(read_file(directory_ + "/edits", 65536).value_or("")).value_or(Value());
  if (edits["version"].as_int() == kEditsVersion) {
    edits_ = python::decode<JobsEdits>(edits.take("edits")).value_or(JobsEdits());
    authors_ = python::decode<Authors>(edits.take("authors")).value_or(Authors());
    trial_id_ = edits["trial"].text();
  }
  config_changed();
}

void ConnectionTrial::config_changed() {
  if (!driver_) return;
  Changes changes = accepted_
                        ? accepted_->changes_in(config_, job_times_.spans(), {edits_, authors_})
                        : Changes();
  if (accepted_ && changes.edits.contains(std::string(kConfigEdit)) &&
      !accepted_->admit(config_, changes.authors, callbacks_.options_of)) {
    changes.edits.clear();
  }
  // The last good config is not what the files say.
  if (!config_.restored()) note_authors(std::move(changes.authors));
  changes.edits.empty() ? accept() : hold(std::move(changes.edits));
  if (accepted_) watch_.start_over(*accepted_);
}

void ConnectionTrial::seen(Changes changes) {
  note_authors(std::move(changes.authors));
  if (connected_) return;
  // The settings of the files are not loaded yet.
  changes.edits.erase(std::string(kConfigEdit));
  changes.edits.insert(edits_.begin(), edits_.end());
  if (changes.edits == edits_) return;
  hold(std::move(changes.edits));
  callbacks_.on_changed();
}

void ConnectionTrial::note_authors(Authors authors) {
  if (std::exchange(authors_, std::move(authors)) != authors_) store_edits();
}

void ConnectionTrial::hold(JobsEdits edits) {
  const bool same = std::exchange(edits_, std::move(edits)) == edits_;
  // The proofs only read, so a key that the job has removed is made here.
  making_key_.reset();
  making_key_ =
      key_maker_.emplace(loop_, callbacks_.options_of(config_).keys).load_identity([](const auto&) {
      });
  if (!same) return begin_anew();
  // A reload is also how an operator says that the new master is ready.
  if (state() == "undone") retry_.start(0s);
  advance();
}

void ConnectionTrial::accept() {
  if (!std::exchange(edits_, {}).empty()) begin_anew();
  making_key_.reset();
  key_maker_.reset();
  accepted_.emplace(directory_, config_, callbacks_.options_of(config_));
  accepted_writer_.submit(
      [accepted = *accepted_, snapshot = config_.snapshot()] { return accepted.save(snapshot); });
  advance();
}

void ConnectionTrial::begin_anew() {
  trial_id_ = edits_.empty() ? "" : masters::new_uid();
  leave_by_.reset();
  retry_.stop();
  look_.stop();
  store_edits();
  advance();
}

void ConnectionTrial::store_edits() {
  const Value content = Value::map({{"version", kEditsVersion},
                                    {"trial", trial_id_},
                                    {"edits", python::encode(edits_)},
                                    {"authors", python::encode(authors_)}});
  edits_writer_.submit([file = directory_ + "/edits", bytes = wire::pack(content)] {
    return replace_file(file, bytes, 0600);
  });
}

void ConnectionTrial::release() {
  if (edits_.empty()) return;
  log::info("The new settings for connecting are in force");
  accept();
  callbacks_.on_changed();
}

void ConnectionTrial::set_jobs_at_work(bool any) {
  job_times_.set_at_work(any);
  watch_.look();
}

// Until a master has answered there is nothing to lose, and salt-call may be setting the machine
// up.
void ConnectionTrial::set_local_work(std::optional<WallTime> since) {
  local_work_ = since;
  if (!has_connected_) return;
  job_times_.set_local_work(since);
  watch_.look();
}

void ConnectionTrial::connection_lost() {
  connected_ = false;
  watch_.look(std::ranges::any_of(authors_, [](const auto& one) { return one.second.is_job; }));
}

void ConnectionTrial::connected() {
  connected_ = true;
  keys_worked();
  if (!std::exchange(has_connected_, true) && local_work_) set_local_work(local_work_);
}

void ConnectionTrial::keys_worked() {
  if (driver_ && edits_.empty()) accept();
}

void ConnectionTrial::key_retired() {
  const bool held = edits_.contains(std::string(link::kPrivateFile));
  // As a part of a move, the old key is the way back to the old master.
  if (!driver_ || (held && edits_.contains(std::string(kConfigEdit)))) return;
  if (held) release();
  accepted_writer_.submit([directory = directory_] { return Accepted::forget_keys(directory); });
}

void ConnectionTrial::hold_back(link::Options& options) const {
  if (accepted_ && !edits_.empty()) accepted_->hold_back(edits_, options);
}

const Trial* ConnectionTrial::present() const {
  return driver_ ? driver_->find(trial_id_) : nullptr;
}

void ConnectionTrial::advance() {
  if (!driver_) return;
  const std::vector<Trial>& published = driver_->trials().published();
  log_changes(std::exchange(logged_, published), published);
  bool others_open = false;
  for (const Trial& other : published) {
    if (other.id == trial_id_ || other.over()) continue;
    others_open = true;
    driver_->withdraw(other.id, "the config has changed again");
  }
  const Trial* trial = present();
  if (edits_.empty() || others_open) return;
  if (trial == nullptr) {
    std::ignore = driver_->begin({.id = trial_id_,
                                  .name = name_for(edits_, config_),
                                  .timeout = config_.duration("trial.timeout")});
  } else if (trial->state == State::kChanging) {
    driver_->changed(trial_id_);
  } else if (trial->state == State::kKept && !leave_by_) {
    leave_by_ = mono_now() + trial->timeout;
    calm_looks_ = 0;
    proved_since_ = false;
    look_.start(0s);
  } else if (trial->over() && !leave_by_ && !retry_.running()) {
    // A disk that takes no trial is no reason to wait.
    const Duration pause =
        std::min(trial->timeout, trial->state == State::kWithdrawn ? 1s : kLongestRetryPause);
    retry_.start(random_.between(pause / 2, pause));
  }
}

void ConnectionTrial::prove(Duration limit, std::function<void(const Proof&)> done) {
  link::Options options = callbacks_.options_of(config_);
  const std::vector<Trial>& published = driver_->trials().published();
  if (std::ranges::count(published, State::kChecking, &Trial::state) > 0) hold_back(options);
  callbacks_.prove(std::move(options), limit, std::move(done));
}

// Quietly: only a success is worth a new trial, and an event.
void ConnectionTrial::try_again() {
  callbacks_.prove(callbacks_.options_of(config_), kRetryLimit,
                   [this, id = trial_id_](const Proof& proof) {
                     const Trial* trial = present();
                     if (id != trial_id_ || trial == nullptr) return;
                     if (!proof.answered) return advance();
                     trial->state == State::kWithdrawn ? release() : begin_anew();
                   });
}

void ConnectionTrial::leave_when_paid() {
  look_.start(kLookForDebts);
  if (waiting_ || !leave_by_) return;
  // The new master may be in reach only by a change that is yet to be undone.
  if (callbacks_.guard_is_open()) {
    proved_since_ = false;
    return;
  }
  if (mono_now() >= *leave_by_) return leave_if_proved();
  waiting_ = true;
  callbacks_.owes_others(callbacks_.options_of(config_).groups, [this](bool owes) {
    waiting_ = false;
    owes = owes || local_work_.has_value();
    calm_looks_ = owes ? 0 : calm_looks_ + 1;
    proved_since_ = proved_since_ && !owes;
    // Twice, because a job that has just ended is for a moment neither running nor in the outbox.
    if (leave_by_ && calm_looks_ >= 2) leave_if_proved();
  });
}

// The rest of the job may have shut the new master out, and a restart may have come between.
void ConnectionTrial::leave_if_proved() {
  if (proved_since_) return release();
  waiting_ = true;
  callbacks_.prove(callbacks_.options_of(config_),
                   std::min(kRetryLimit, config_.duration("trial.timeout")),
                   [this, id = trial_id_](const Proof& proof) {
                     waiting_ = false;
                     if (id != trial_id_) return;
                     proved_since_ = proof.answered;
                     if (!proof.answered) begin_anew();
                   });
}

std::string_view ConnectionTrial::state() const {
  if (edits_.empty()) return "in_force";
  const Trial* trial = present();
  if (trial == nullptr || trial->on_trial()) return "on_trial";
  return trial->state == State::kKept ? "proved" : "undone";
}

std::optional<Trial> ConnectionTrial::last_trial() const {
  const Trial* trial = edits_.empty() && !logged_.empty() ? &logged_.back() : present();
  return trial != nullptr ? std::optional(*trial) : std::nullopt;
}

}  // namespace holdfast::trial
