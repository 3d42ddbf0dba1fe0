#include "agent/ipc/patient_request.h"

#include <algorithm>

#include "base/clock.h"

namespace holdfast::ipc {
namespace {

constexpr Duration kRetryPause = 250ms;

}  // namespace

PatientRequest::PatientRequest(io::Loop& loop, api::Masters& masters, Options options, Value load,
                               std::function<void(api::Reply)> on_reply)
    : masters_(masters),
      options_(std::move(options)),
      load_(std::move(load)),
      on_reply_(std::move(on_reply)),
      deadline_(mono_now() + options_.timeout),
      timer_(loop, [this] { attempt(); }) {
  timer_.start(0s);
}

std::optional<std::string> PatientRequest::choose_master() const {
  std::optional<std::string> in_group;
  std::optional<std::string> elsewhere;
  for (const api::MasterStatus& master : masters_.status()) {
    const bool active =
        master.state == api::MasterState::kConnected || master.state == api::MasterState::kSuspect;
    if (master.name == options_.master && (active || master.state == api::MasterState::kDraining)) {
      return master.name;
    }
    if (!active) continue;
    if (master.group == options_.group) in_group = master.name;
    if (options_.any_group && !elsewhere) elsewhere = master.name;
  }
  return in_group ? in_group : elsewhere;
}

void PatientRequest::attempt() {
  const Duration left = deadline_ - mono_now();
  if (left <= 0s) {
    return finish(tl::unexpected(api::RequestError{
        api::RequestError::Kind::kTimedOut,
        cat("no master answered within ", seconds_text(options_.timeout), ": ", last_problem_)}));
  }
  const auto master = choose_master();
  if (!master) {
    last_problem_ = "none is connected";
    return timer_.start(kRetryPause);
  }
  in_flight_ = masters_.request(
      {.master = *master, .load = load_, .timeout = std::min(left, options_.try_timeout)},
      [this](api::Reply reply) { settle(std::move(reply)); });
}

void PatientRequest::settle(api::Reply reply) {
  using Kind = api::RequestError::Kind;
  if (reply || reply.error().kind == Kind::kTooLarge || reply.error().kind == Kind::kRefused) {
    return finish(std::move(reply));
  }
  last_problem_ = reply.error().message;
  timer_.start(kRetryPause);
}

void PatientRequest::finish(api::Reply reply) {
  const auto on_reply = std::move(on_reply_);
  on_reply(std::move(reply));
}

}  // namespace holdfast::ipc
