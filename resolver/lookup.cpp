#include "resolver/lookup.h"

#include <utility>

namespace holdfast::resolver {
namespace {

// With three silent servers c-ares would go on for longer than a round may last.
constexpr int kDnsPatienceInTimeouts = 10;

}  // namespace

Lookup::Lookup(io::Loop& loop, const std::string& host, Duration first_timeout,
               SystemLookup* fallback, Callback on_answer)
    : fallback_(fallback),
      on_answer_(std::move(on_answer)),
      patience_(loop, [this] { waiter_ ? finish_with_fallback() : ask_fallback(); }),
      channel_(loop, first_timeout) {
  if (fallback_ != nullptr) patience_.start(kDnsPatienceInTimeouts * first_timeout);
  for (const Family family : {Family::kV4, Family::kV6}) {
    channel_.ask(host, family, [this, family](Answer answer, const std::string& full_name) {
      handle_dns(family, std::move(answer), full_name);
    });
  }
}

void Lookup::handle_dns(Family family, Answer answer, const std::string& full_name) {
  if (!answer.addresses.empty()) {
    // A family that the name lacks goes on down the search list, and may find another host there.
    if (found_as_ && *found_as_ != full_name) answer.addresses.clear();
    found_as_ = full_name;
    fallback_ = nullptr;
    waiter_.reset();
    patience_.stop();
  }
  held_[family] = std::move(answer);
  if (fallback_ == nullptr) {
    for (auto& [each, held] : std::exchange(held_, {})) on_answer_(each, std::move(held));
  } else if (held_.size() == 2 && !waiter_) {
    ask_fallback();
  }
}

void Lookup::ask_fallback() {
  waiter_ = std::make_shared<SystemLookup::Waiter>([this] { finish_with_fallback(); });
  fallback_->ask(waiter_);
  patience_.start(1s);
}

// If the C library is still at work, its last word stands in, and a later round gets the new one.
void Lookup::finish_with_fallback() {
  const std::vector<IpAddress> found = std::exchange(fallback_, nullptr)->latest();
  waiter_.reset();
  patience_.stop();
  if (!found.empty()) {
    held_[Family::kV4] = held_[Family::kV6] = {.addresses = found, .source = Source::kSystem};
  }
  for (auto& [family, held] : std::exchange(held_, {})) on_answer_(family, std::move(held));
}

}  // namespace holdfast::resolver
