#include "agent/spool/inspect.h"

#include <algorithm>
#include <set>
#include <utility>

#include "agent/spool/message.h"
#include "base/time.h"

namespace holdfast::spool::inspect {
namespace {

constexpr std::int64_t kLongestPage = 1000;

// A master's messages include the events of its group when the group has its name.
Store::Filter addressed_to(std::string_view name) {
  return [name](const Envelope& envelope) {
    return name.empty() || envelope.to.master == name || envelope.to.group == name;
  };
}

Value describe(const Envelope& envelope, Uptime now) {
  const auto or_nil = [](const std::string& text) { return text.empty() ? Value() : Value(text); };
  const bool result = envelope.kind == Kind::kResult;
  return Value::map(
      {{"id", envelope.id},
       {"kind", result ? "result" : "event"},
       {result ? "jid" : "tag", envelope.subject},
       {"group", or_nil(envelope.to.group)},
       {"master", or_nil(envelope.to.master)},
       {"uid", envelope.uid},
       {"bytes", envelope.size},
       {"time", envelope.created.unix_seconds},
       {"age_seconds", to_seconds(now - envelope.created.uptime)},
       {"copied", envelope.priority == Priority::kCopied},
       {"refusals", envelope.refusals},
       {"retry_in_seconds",
        envelope.retry_at ? to_seconds(std::max(*envelope.retry_at - now, Uptime(0))) : Value()}});
}

Result<Envelope> find(Storage& storage, const Value& id) {
  std::optional<Envelope> envelope = storage.find_envelope(id.as_int().value_or(0));
  if (!envelope) return fail("the spool has no message ", id.describe());
  return std::move(*envelope);
}

}  // namespace

Result<Value> list(Storage& storage, const Value& arguments) {
  const auto limit = static_cast<std::size_t>(std::clamp<std::int64_t>(
      arguments["limit"].as_int().value_or(kLongestPage), 1, kLongestPage));
  std::vector<Envelope> page = storage.select({.after_id = arguments["after"].as_int().value_or(0)},
                                              limit + 1, addressed_to(arguments["master"].text()));
  const bool more = page.size() > limit;
  if (more) page.pop_back();
  Value messages = Value::list();
  for (const Envelope& envelope : page) messages.push(describe(envelope, storage.now().uptime));
  return Value::map({{"messages", std::move(messages)}, {"more", more}});
}

Result<Value> show(Storage& storage, const Value& arguments) {
  const Result<Envelope> envelope = find(storage, arguments["id"]);
  if (!envelope) return pass_on(envelope);
  std::optional<Message> message = unpack_body(*envelope, storage.body(*envelope).value_or(""));
  if (!message) return fail("message ", envelope->id, " cannot be read with the spool's key");
  Value shown = describe(*envelope, storage.now().uptime);
  shown.set("load", std::move(message->load));
  return shown;
}

Result<Value> drop(Storage& storage, const Value& arguments) {
  std::set<std::int64_t> ids;
  for (const Value& id : arguments["ids"].items()) {
    const Result<Envelope> envelope = find(storage, id);
    if (!envelope) return pass_on(envelope);
    ids.insert(envelope->id);
  }
  std::int64_t dropped = 0;
  for (const std::int64_t id : ids) {
    if (const std::optional<Envelope> envelope = storage.find_envelope(id)) {
      storage.drop_message(*envelope, drop_reason::kOperator);
      ++dropped;
    }
  }
  const std::string_view master = arguments["master"].text();
  Selection rest;
  while (!master.empty() || arguments["all"].truthy()) {
    const std::vector<Envelope> page = storage.select(rest, kLongestPage, addressed_to(master));
    if (page.empty()) break;
    for (const Envelope& envelope : page) storage.drop_message(envelope, drop_reason::kOperator);
    dropped += static_cast<std::int64_t>(page.size());
    rest.after_id = page.back().id;
  }
  return Value::map({{"dropped", dropped}});
}

}  // namespace holdfast::spool::inspect
