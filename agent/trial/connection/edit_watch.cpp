#include "agent/trial/connection/edit_watch.h"

#include <memory>
#include <utility>

namespace holdfast::trial {
namespace {

// For a stream of jobs.
constexpr Duration kPauseBetweenLooks = 100ms;

}  // namespace

EditWatch::EditWatch(io::Loop& loop, const config::Config& config, std::function<Question()> ask,
                     std::function<void(Changes)> tell)
    : config_(config),
      ask_(std::move(ask)),
      tell_(std::move(tell)),
      pause_(loop, [this] { read(); }),
      mailbox_(loop) {}

void EditWatch::look(bool regardless) {
  wanted_ = true;
  regardless_ = regardless_ || regardless;
  if (!reading_ && !pause_.running()) read();
}

void EditWatch::start_over(const Accepted& accepted) {
  ++round_;
  stamps_.clear();
  for (const std::string& path : accepted.paths_to_watch(config_))
    stamps_[path] = last_change_of(path);
}

void EditWatch::read() {
  // Until start_over(), nothing has been accepted.
  if (!std::exchange(wanted_, false) || round_ == 0) return;
  reading_ = true;
  struct Sight {
    Stamps stamps;
    std::optional<Changes> changes;
  };
  const auto sight = std::make_shared<Sight>(Sight{stamps_, std::nullopt});
  mailbox_.run_off_loop(
      [sight, question = ask_(), directory = config_.paths().config_dir, id = config_.id(),
       regardless = regardless_] {
        const Stamps before = sight->stamps;
        for (auto& [path, stamp] : sight->stamps) stamp = last_change_of(path);
        if (sight->stamps == before && !regardless) return;
        const Result<config::Config> now = config::Config::load(directory, id);
        if (!now) return;
        sight->changes = question.accepted.changes_in(*now, question.spans, question.known);
        // One that is new has no stamp, so the next look reads it again.
        Stamps next;
        for (const std::string& path : question.accepted.paths_to_watch(*now))
          next[path] = sight->stamps[path];
        sight->stamps = std::move(next);
      },
      [this, sight, round = round_] {
        reading_ = false;
        pause_.start(kPauseBetweenLooks);
        // If a job has begun or ended meanwhile, the spans were out of date.
        if (round != round_ || wanted_) return;
        regardless_ = false;
        stamps_ = std::move(sight->stamps);
        if (sight->changes) tell_(std::move(*sight->changes));
      });
}

}  // namespace holdfast::trial
