#include "agent/operator/monitor/recorder.h"

#include <utility>

#include "base/clock.h"
#include "base/file.h"
#include "base/log.h"

namespace holdfast::monitor {
namespace {

// The most that a crash takes from the totals. A flapping link is saved once a minute.
constexpr Duration kRoutineSave = 15min;
constexpr Duration kSaveDelay = 100ms;
constexpr Duration kLongestSaveGap = 1min;

}  // namespace

Moment moment_now() { return {mono_now(), wall_now()}; }

Recorder::Recorder(io::Loop& loop, api::Masters& masters, std::string path)
    : path_(std::move(path)),
      writer_(loop, "the history of outages is not being saved"),
      news_(loop, kSaveDelay, kLongestSaveGap, [this] { save(); }),
      routine_(loop, [this] { save(); }),
      on_connect_(masters.on_connect([this](const api::ConnectEvent& event) {
        history_.connected(event, moment_now());
        news_.prompt();
      })),
      on_disconnect_(masters.on_disconnect([this](const api::DisconnectEvent& event) {
        history_.disconnected(event, moment_now());
        news_.prompt();
      })) {
  if (auto loaded = load_history(path_)) {
    history_ = std::move(*loaded);
  } else if (loaded.error().code == ENOTSUP) {
    log::warning(loaded.error().message, " and is left alone: this run's history is not saved");
    path_.clear();
  } else {
    log::warning(loaded.error().message, ": the history of outages starts anew");
  }
  history_.begin_run(moment_now());
  // At once, so that a crash right after the start is not taken for a stop.
  save();
}

void Recorder::observe(const std::vector<api::MasterStatus>& masters) {
  if (history_.observe(masters, moment_now())) news_.prompt();
}

void Recorder::stop() {
  history_.end_run(moment_now());
  save();
  path_.clear();
}

Value Recorder::report() { return history_.report(moment_now()); }

void Recorder::save() {
  if (path_.empty()) return;
  routine_.start(kRoutineSave);
  writer_.submit([path = path_, bytes = history_.store(moment_now())] {
    const auto made = make_directories(parent_directory(path), 0700);
    return made ? replace_file(path, bytes, 0600) : made;
  });
}

}  // namespace holdfast::monitor
