#include "agent/masters/request.h"

#include <algorithm>
#include <utility>

#include "agent/api/groups.h"
#include "base/clock.h"

namespace holdfast::masters {
namespace {

constexpr Duration kRetryPause = 250ms;

}  // namespace

Request::Request(io::Loop& loop, api::Masters& masters, Options options, Value load,
                 std::function<void(api::Reply)> on_reply)
    : masters_(masters),
      options_(std::move(options)),
      load_(std::move(load)),
      on_reply_(std::move(on_reply)),
      deadline_(mono_now() + options_.timeout),
      timer_(loop, [this] { attempt(); }) {
  options_.timeout > 1s ? attempt() : timer_.start(0s);
}

void Request::attempt() {
  const Duration left = deadline_ - mono_now();
  // However late the loop is, there is one try.
  if (std::exchange(tried_, true) && left <= 0s) {
    note_outage();
    return finish(tl::unexpected(api::RequestError{
        api::RequestError::Kind::kTimedOut,
        cat("no master answered within ", seconds_text(options_.timeout), ": ", last_problem_)}));
  }
  const bool fixed = options_.group.empty() && !options_.any_group && !options_.master.empty();
  const auto master =
      fixed ? options_.master
            : api::serving_master(masters_, options_.group, options_.master, options_.any_group);
  if (!master) {
    note_outage();
    last_problem_ = "none is connected";
    return timer_.start(kRetryPause);
  }
  in_flight_ =
      masters_.request({.master = *master,
                        .load = load_,
                        .timeout = std::min(std::max<Duration>(left, 1ms), options_.try_timeout),
                        .ahead = options_.ahead},
                       [this](api::Reply reply) { settle(std::move(reply)); });
}

void Request::note_outage() {
  was_cut_off_ = was_cut_off_ || !api::serving_master(masters_, "", "", true);
}

void Request::settle(api::Reply reply) {
  using Kind = api::RequestError::Kind;
  if (reply || reply.error().kind == Kind::kTooLarge || reply.error().kind == Kind::kRefused) {
    return finish(std::move(reply));
  }
  last_problem_ = reply.error().message;
  timer_.start(kRetryPause);
}

void Request::finish(api::Reply reply) {
  const auto on_reply = std::move(on_reply_);
  on_reply(std::move(reply));
}

}  // namespace holdfast::masters
