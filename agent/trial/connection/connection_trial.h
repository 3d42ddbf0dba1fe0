// A job has changed how the daemon connects. The link keeps the settings that were
// accepted while the new ones are tried beside it, so to undo them is to leave things as they are.
//
//   in force --(a job's edit)--> on trial --> proved --(results are delivered)--> in force
//                                  |   ^
//                                  v   | now and then
//                                 undone
//
// A person's edit is in force at once, without what jobs have changed. Settings go on trial when
// they are loaded. Key files are read at each sign-in, so theirs also begins when a connection is
// lost.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "agent/link/key_store.h"
#include "agent/trial/connection/accepted.h"
#include "agent/trial/connection/edit_watch.h"
#include "agent/trial/driver.h"
#include "base/backoff.h"

namespace holdfast::trial {

class ConnectionTrial {
 public:
  // Only `options_of` is called before the loop runs.
  struct Callbacks {
    LinkOptionsOf options_of;
    // Tries a new connection with these options; see Driver::Callbacks.
    std::function<void(link::Options, Duration limit, std::function<void(const Proof&)>)> prove;
    // Says, on a later turn, whether a master that is not among these still awaits a result.
    std::function<void(const std::vector<link::GroupSpec>& staying, std::function<void(bool)>)>
        owes_others;
    std::function<bool()> guard_is_open;
    std::function<void(const Trial&, std::function<void(bool sent)>)> report;
    // What hold_back() does has changed, and not by config_changed().
    std::function<void()> on_changed;
  };

  // `config` is read as it changes, and must outlive this. Reads its files, which blocks.
  ConnectionTrial(io::Loop& loop, const config::Config& config, Callbacks callbacks);

  // After each change of the config, before the link is told of it. It reads the key files.
  void config_changed();
  // Turns the options of the config into those to connect by.
  void hold_back(link::Options& options) const;
  // Puts the settings of the files in force, with no trial.
  void release();

  void connected();
  // As they are on disk now, so they are the way back.
  void keys_worked();
  void connection_lost();
  void set_jobs_at_work(bool any);
  void set_local_work(std::optional<WallTime> since);
  // On purpose, by saltutil.regen_keys: there is no way back to the old key.
  void key_retired();
  // For the end of the daemon. It blocks.
  void flush() { job_times_.flush(); }

  // "in_force", "on_trial", "proved" or "undone".
  [[nodiscard]] std::string_view state() const;
  // The one of the settings that are held back, or else the last.
  [[nodiscard]] std::optional<Trial> last_trial() const;

 private:
  void accept();
  void hold(JobsEdits edits);
  void seen(Changes changes);
  void note_authors(Authors authors);
  void begin_anew();
  void store_edits();
  void advance();
  void prove(Duration limit, std::function<void(const Proof&)> done);
  void try_again();
  void leave_when_paid();
  void leave_if_proved();
  [[nodiscard]] const Trial* present() const;

  io::Loop& loop_;
  const config::Config& config_;
  Callbacks callbacks_;
  std::string directory_;
  JobTimes job_times_;
  std::optional<Accepted> accepted_;
  JobsEdits edits_;  // Empty while the settings of the files are in force.
  Authors authors_;
  EditWatch watch_;
  bool connected_ = false;
  bool has_connected_ = false;
  std::optional<WallTime> local_work_;
  std::string trial_id_;
  std::optional<Driver> driver_;
  std::vector<Trial> logged_;

  std::optional<MonoTime> leave_by_;
  bool waiting_ = false;
  int calm_looks_ = 0;
  bool proved_since_ = false;  // Since the last job or guard was seen.
  std::optional<link::KeyStore> key_maker_;
  api::Handle making_key_;

  Random random_;
  io::Timer retry_;
  io::Timer look_;
  io::BackgroundWriter accepted_writer_;
  io::BackgroundWriter edits_writer_;
};

}  // namespace holdfast::trial
