#include "agent/operator/hooks/hooks.h"

#include <algorithm>
#include <utility>

#include "agent/operator/hooks/hook_files.h"
#include "base/io/environment.h"
#include "base/log.h"

namespace holdfast::hooks {
namespace {

constexpr size_t kMaxLingeringHooks = 16;

template <typename MasterEvent>
std::vector<std::string> hook_variables(const MasterEvent& event, std::optional<Duration> outage,
                                        std::string_view detail) {
  return {cat("HOLDFAST_MASTER=", event.master),
          cat("HOLDFAST_GROUP=", event.group),
          cat("HOLDFAST_ADDRESS=", event.address.address.to_string()),
          cat("HOLDFAST_PORT=", event.address.port),
          cat("HOLDFAST_REASON=", name_of(event.reason)),
          cat("HOLDFAST_DETAIL=", printable(detail, 500)),
          cat("HOLDFAST_OUTAGE=", outage ? cat(*outage / 1s) : "")};
}

}  // namespace

Hooks::Hooks(io::Loop& loop, api::Masters& masters, HookOptions options)
    : loop_(loop),
      options_(std::move(options)),
      mailbox_(loop),
      next_(loop, [this] { run_next(); }),
      on_connect_(masters.on_connect([this](const api::ConnectEvent& event) {
        enqueue({"connect", event.master, hook_variables(event, event.outage, "")});
      })),
      on_disconnect_(masters.on_disconnect([this](const api::DisconnectEvent& event) {
        enqueue({"disconnect", event.master, hook_variables(event, event.outage, event.detail)});
      })) {}

void Hooks::enqueue(Event event) {
  waiting_.push_back(std::move(event));
  if (waiting_.size() > kMaxWaitingHookEvents) drop_oldest_pair();
  if (!running_) next_.start(0s);
}

// Two events in a row of one master cancel out, so hooks still alternate and end on the truth.
void Hooks::drop_oldest_pair() {
  for (auto first = waiting_.begin(); first != waiting_.end(); ++first) {
    const auto second = std::ranges::find(first + 1, waiting_.end(), first->master, &Event::master);
    if (second == waiting_.end()) continue;
    log::warning("hooks cannot keep up: skipping a connect and a disconnect of ", first->master);
    const auto position = first - waiting_.begin();
    waiting_.erase(second);
    waiting_.erase(waiting_.begin() + position);
    dropped_ += 2;
    return;
  }
}

void Hooks::begin(Event event) {
  listing_ = true;
  const auto found = std::make_shared<Result<std::deque<Hook>>>();
  mailbox_.run_off_loop(
      [found, directory = cat(options_.directory, "/on_", event.name)] {
        *found = list_hooks(directory).map([](const std::vector<std::string>& paths) {
          std::deque<Hook> hooks;
          for (const std::string& path : paths) hooks.push_back({path, check_hook_is_ours(path)});
          return hooks;
        });
      },
      [this, found] {
        if (!std::exchange(listing_, false)) return;
        if (!*found) note_failure(cat("hooks did not run: ", found->error().message));
        hooks_ = found->value_or(std::deque<Hook>());
        run_next();
      });
  environment_ = std::move(event.variables);
  environment_.push_back("HOLDFAST_EVENT=" + event.name);
  environment_.push_back("HOLDFAST_ID=" + options_.minion_id);
  for (std::string& inherited : io::child_environment()) {
    if (!inherited.starts_with("HOLDFAST_")) environment_.push_back(std::move(inherited));
  }
}

void Hooks::run_next() {
  if (listing_ || running_) return;
  if (hooks_.empty()) {
    if (waiting_.empty()) return;
    begin(std::move(waiting_.front()));
    return waiting_.pop_front();
  }
  const std::string path = hooks_.front().path;
  const Result<> ours = hooks_.front().ours;
  hooks_.pop_front();
  if (!ours) {
    note_failure(cat("hook ", path, " is refused: ", ours.error().message));
    return next_.start(0s);
  }
  ++runs_;
  const auto on_end = [this, path](const Result<>& outcome) {
    if (!outcome) note_failure(cat("hook ", path, " failed: ", outcome.error().message));
    lingering_.push_back(std::move(running_));
    lingering_.remove_if([](const auto& run) { return !run->output_open(); });
    if (lingering_.size() > kMaxLingeringHooks) lingering_.pop_front();
    next_.start(0s);
  };
  running_ = std::make_unique<HookRun>(loop_, path, environment_, options_.timeout, on_end);
}

void Hooks::abandon() {
  waiting_.clear();
  hooks_.clear();
  listing_ = false;
  running_.reset();
}

void Hooks::note_failure(const std::string& message) {
  ++failures_;
  last_failure_ = message;
  log::warning(message);
}

Value Hooks::status() const {
  return Value::map({{"runs", runs_},
                     {"failures", failures_},
                     {"waiting", waiting_.size()},
                     {"dropped", dropped_},
                     {"last_failure", last_failure_.empty() ? Value() : last_failure_}});
}

}  // namespace holdfast::hooks
