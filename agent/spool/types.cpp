#include "agent/spool/types.h"

#include <utility>

#include "agent/wire/crypto.h"
#include "base/text.h"
#include "base/time.h"

namespace holdfast::spool {
namespace {

constexpr std::size_t kJobDigestBytes = 16;

}  // namespace

// The digest comes first because its length is fixed, and a jid may hold anything.
std::string JobKey::text() const { return cat(digest, '-', jid); }

std::optional<JobKey> JobKey::parse(std::string_view text) {
  constexpr std::size_t kDigits = 2 * kJobDigestBytes;
  if (text.size() <= kDigits || text.find_first_not_of("0123456789abcdef") != kDigits ||
      text[kDigits] != '-') {
    return std::nullopt;
  }
  return JobKey{std::string(text.substr(kDigits + 1)), std::string(text.substr(0, kDigits))};
}

JobKey key_of(const Value& published_load) {
  const std::string call = wire::sha256_of_packed({published_load["fun"], published_load["arg"]});
  const Value& jid = published_load["jid"];
  return {jid.is_string() ? std::string(jid.text()) : jid.describe(),
          to_hex(call.substr(0, kJobDigestBytes))};
}

std::string_view name_of(JobState state) {
  switch (state) {
    case JobState::kAccepted:
      return "accepted";
    case JobState::kStarted:
      return "started";
    case JobState::kParked:
      return "parked";
    case JobState::kFinished:
      return "finished";
    case JobState::kLost:
      return "lost";
    case JobState::kDeferred:
      return "deferred";
    case JobState::kExpired:
      return "expired";
  }
  return "unknown";
}

Value to_value(const Status& status) {
  const auto or_nil = [](const std::string& text) { return text.empty() ? Value() : Value(text); };
  Value backlogs = Value::list();
  for (const Backlog& backlog : status.backlogs) {
    backlogs.push(Value::map({{"group", or_nil(backlog.to.group)},
                              {"master", or_nil(backlog.to.master)},
                              {"messages", backlog.messages},
                              {"bytes", backlog.bytes}}));
  }
  Value dropped = Value::map();
  for (const auto& [reason, count] : status.dropped) dropped.set(reason, count);
  return Value::map({{"durable", status.durable},
                     {"problem", or_nil(status.problem)},
                     {"messages", status.messages},
                     {"bytes", status.bytes},
                     {"oldest_seconds", to_seconds(status.oldest_age)},
                     {"backlogs", std::move(backlogs)},
                     {"delivered", status.delivered},
                     {"dropped", std::move(dropped)},
                     {"remembered_jobs", status.remembered_jobs},
                     {"complete_since", status.complete_since},
                     {"set_aside", Value::List(status.set_aside.begin(), status.set_aside.end())}});
}

}  // namespace holdfast::spool
