#include "agent/spool/outbox.h"

#include <algorithm>
#include <limits>
#include <utility>

#include "agent/spool/failure.h"
#include "agent/wire/msgpack.h"
#include "base/text.h"

namespace holdfast::spool::outbox {
namespace {

constexpr std::size_t kDropsAtOnce = 1000;
constexpr std::int64_t kSmallestReplaced = 1024;
constexpr std::int64_t kLargeResultBytes = std::int64_t{256} << 10;
constexpr Uptime kFirstRetry = std::chrono::seconds(5);
constexpr Uptime kLongestRetry = std::chrono::minutes(30);
constexpr std::int64_t kMostRetryDoublings = 16;

Backlog totals_of(Storage& storage) {
  Backlog totals;
  for (const Backlog& backlog : storage.backlogs()) {
    totals.messages += backlog.messages;
    totals.bytes += backlog.bytes;
  }
  return totals;
}

// So that whoever waits for the job learns what became of it.
Value failure_in_place_of(const Value& load, std::string_view why) {
  return failure_of(load, Value::list(),
                    cat("The job ran, but holdfast dropped its result: ", why));
}

void store(Storage& storage, const Options& options, Envelope envelope, Source body,
           const Destination& to) {
  envelope.to = to;
  if (to.master.empty()) {
    envelope.chain.clear();
  } else {
    if (envelope.chain.empty()) envelope.chain = envelope.uid;
    envelope.copy_at = storage.now().uptime + options.copy_after;
  }
  storage.add_message(envelope, std::move(body));
}

// Drops a message that cannot be read, unless the fault may pass.
std::optional<Message> read_message(Storage& storage, const Envelope& envelope) {
  std::optional<std::string> body = storage.body(envelope);
  std::optional<Message> message = body ? unpack_body(envelope, std::move(*body)) : std::nullopt;
  if (!message && !storage.read_failed()) storage.drop_message(envelope, drop_reason::kUnreadable);
  return message;
}

Pick first_due(Storage& storage, const Selection& selection, const Store::Filter& wanted) {
  const Uptime now = storage.now().uptime;
  for (std::size_t dropped = 0; dropped < kDropsAtOnce; ++dropped) {
    const std::vector<Envelope> first = storage.select(selection, 1, wanted);
    std::optional<Message> message;
    if (!first.empty()) {
      const bool copy = selection.order == Selection::Order::kCopyDue;
      const std::optional<Uptime> due = copy ? first.front().copy_at : first.front().retry_at;
      if (due > now) return {.next_due = due};
      message = read_message(storage, first.front());
    }
    if (message) return {.message = std::move(message)};
    if (storage.read_failed()) return {.next_due = now + kFirstRetry};
    if (first.empty()) return {};
  }
  return {.next_due = now};
}

// Leaves a failure in a result's place, unless another master has the result or it is such a
// failure.
void give_up(Storage& storage, const Options& options, Envelope envelope, std::string_view reason,
             std::string_view why) {
  const bool replaced = envelope.priority == Priority::kResult;
  const std::optional<Message> message = replaced ? read_message(storage, envelope) : std::nullopt;
  if (replaced && !message && !storage.read_failed()) return;
  storage.drop_message(envelope, reason);
  if (!message) return;
  envelope.priority = Priority::kDropReport;
  envelope.created.uptime = storage.now().uptime;
  envelope.retry_at.reset();
  store(storage, options, envelope, pack_body(failure_in_place_of(message->load, why)),
        envelope.to);
}

// What has just come is spared, or an outbox full of results for a master that is gone would let
// no event through to one that is there.
void make_room(Storage& storage, const Options& options, std::int64_t spare_from_id) {
  const auto is_older = [spare_from_id](const Envelope& envelope) {
    return envelope.id < spare_from_id;
  };
  const auto drop = [&storage, &options](const Envelope& envelope) {
    // A failure in its place must make room too.
    if (envelope.size < kSmallestReplaced || totals_of(storage).messages > options.max_messages) {
      return storage.drop_message(envelope, drop_reason::kFull);
    }
    give_up(storage, options, envelope, drop_reason::kFull, "the spool was full");
  };
  for (Backlog totals = totals_of(storage);
       totals.messages > options.max_messages || totals.bytes > options.max_bytes;
       totals = totals_of(storage)) {
    const auto cheapest = storage.select({.order = Selection::Order::kCheapest}, 1, is_older);
    if (cheapest.empty()) break;
    drop(cheapest.front());
  }
  while (storage.unsaved_bytes() > kMaxUnsavedBytes) {
    const std::optional<Envelope> cheapest = storage.cheapest_unsaved(is_older);
    if (!cheapest) break;
    drop(*cheapest);
  }
}

}  // namespace

std::string chain_of(const JobResult& result) { return result.key ? result.key->jid : result.uid; }

void add(Storage& storage, const Options& options, Envelope model, const Value& load,
         const std::vector<Destination>& destinations) {
  // One event that no master can read must not cost the rest of its batch.
  if (Value::List batch = load["events"].items();
      std::erase_if(batch, [](const Value& one) { return wire::shape_of(one).has_compound_key; }) >
          0 &&
      !batch.empty()) {
    for (const Destination& to : destinations) {
      storage.count_drop({.to = to, .subject = "(one of a batch)"}, drop_reason::kUnsendable);
    }
    Value rest = load;
    rest.set("events", std::move(batch));
    return add(storage, options, std::move(model), rest, destinations);
  }
  model.priority = model.kind == Kind::kResult ? Priority::kResult : Priority::kEvent;
  model.subject = subject_of(model.kind, load);
  model.created.uptime = storage.now().uptime;
  if (model.created.unix_seconds == 0) model.created.unix_seconds = storage.now().unix_seconds;
  Source body = pack_body(load);
  model.size = static_cast<std::int64_t>(body.size());

  const std::int64_t limit = std::min(options.max_bytes, kMaxMessageBytes);
  // Python cannot make a list or a map the key of a map, so a master takes such a load for garbage.
  if (const bool too_large = model.size > limit;
      too_large || wire::shape_of(load).has_compound_key) {
    for (const Destination& to : destinations) {
      model.to = to;
      storage.count_drop(model, too_large ? drop_reason::kTooLarge : drop_reason::kUnsendable);
    }
    if (model.kind == Kind::kEvent) return;
    const std::string why =
        too_large
            ? cat("its ", model.size, " bytes are more than the ", limit, " of spool.max_bytes")
            : "a map in it has a tuple for a key, which no master can read";
    body = pack_body(failure_in_place_of(load, why));
    model.priority = Priority::kDropReport;
  }
  const std::int64_t first_id = storage.summary().next_id;
  for (const Destination& to : destinations) store(storage, options, model, body, to);
  make_room(storage, options, first_id);
}

bool is_large(const Envelope& envelope) {
  return envelope.kind == Kind::kResult && envelope.size > kLargeResultBytes;
}

Pick next(Storage& storage, const Route& route, const std::set<std::string>& busy,
          bool may_be_large) {
  return first_due(
      storage,
      {.order = route.copies ? Selection::Order::kCopyDue : Selection::Order::kDue, .to = route.to},
      [&busy, may_be_large](const Envelope& envelope) {
        return !busy.contains(envelope.chain) && !busy.contains(envelope.uid) &&
               (may_be_large || !is_large(envelope));
      });
}

Pick next_in_chain(Storage& storage, const Destination& to, const std::string& chain,
                   bool may_be_large) {
  return first_due(storage, {.order = Selection::Order::kChain, .to = to, .chain = chain},
                   [now = storage.now().uptime, may_be_large](const Envelope& envelope) {
                     return (!envelope.retry_at || *envelope.retry_at <= now) &&
                            (may_be_large || !is_large(envelope));
                   });
}

void settle(Storage& storage, const Options& options, std::int64_t id, bool copy, Outcome outcome) {
  std::optional<Envelope> envelope = storage.find_envelope(id);
  if (!envelope) return;
  if (outcome == Outcome::kTooLarge && !copy) {
    // The master that is owed it has no copy.
    if (envelope->priority == Priority::kCopied && envelope->kind == Kind::kResult) {
      envelope->priority = Priority::kResult;
    }
    give_up(storage, options, *envelope, drop_reason::kTooLarge,
            cat("its ", envelope->size,
                " bytes, or the items of one list or map in it, are more "
                "than the master's transport takes"));
    return;
  }
  if (outcome == Outcome::kConfirmed && !copy) {
    storage.remove_message(*envelope);
    return;
  }
  if (outcome == Outcome::kConfirmed) {
    envelope->copy_at.reset();
    envelope->priority = Priority::kCopied;
  } else if (outcome == Outcome::kTooLarge) {
    // The master that asked may take more than its stand-in does.
    envelope->copy_at.reset();
  } else {
    const std::int64_t doublings =
        std::clamp<std::int64_t>(envelope->refusals++, 0, kMostRetryDoublings);
    (copy ? envelope->copy_at : envelope->retry_at) =
        storage.now().uptime + std::min(kFirstRetry * (1 << doublings), kLongestRetry);
  }
  storage.update_envelope(*envelope);
}

void withdraw_failure(Storage& storage, const Envelope& result) {
  if (result.kind != Kind::kResult || result.size < kSmallestReplaced) return;
  const auto in_its_place = [&result](const Envelope& other) {
    return other.uid == result.uid && other.id != result.id;
  };
  const Selection chain{.order = Selection::Order::kChain, .to = result.to, .chain = result.chain};
  for (const Envelope& other : storage.select(chain, 1, in_its_place))
    storage.remove_message(other);
}

void expire(Storage& storage, const Options& options) {
  for (std::size_t dropped = 0; dropped < kDropsAtOnce; ++dropped) {
    const std::vector<Envelope> oldest = storage.select({}, 1);
    if (oldest.empty()) return;
    if (storage.now().uptime - oldest.front().created.uptime < options.max_age) break;
    give_up(storage, options, oldest.front(), drop_reason::kExpired,
            "no master took it within spool.max_age");
  }
}

void apply_new_limits(Storage& storage, const Options& options) {
  make_room(storage, options, std::numeric_limits<std::int64_t>::max());
}

void report_drops(Storage& storage, const Options& options, const std::string& group,
                  const std::vector<Destination>& destinations) {
  Value reasons = Value::map();
  Value jids = Value::list();
  std::int64_t messages = 0;
  std::int64_t bytes = 0;
  for (auto& [key, count] : storage.summary().drops) {
    if (key.first != group || count.unreported == 0) continue;
    reasons.set(key.second, count.unreported);
    messages += count.unreported;
    bytes += count.unreported_bytes;
    for (const std::string_view jid : split(count.unreported_jids, "\n")) {
      if (!jid.empty()) jids.push(jid);
    }
    count = {.total = count.total};
  }
  if (messages == 0) return;
  Event event{.tag = cat("holdfast/minion/", options.minion_id, "/dropped"),
              .data = Value::map({{"id", options.minion_id},
                                  {"messages", messages},
                                  {"bytes", bytes},
                                  {"reasons", reasons},
                                  {"jids", jids}})};
  const Envelope report{.uid = new_uid(),
                        .priority = Priority::kDropReport,
                        .subject = event.tag,
                        .created = storage.now()};
  const Source body = pack_body(take_event_load(event));
  // It may pass the limits by its own size: making room would call for another report.
  for (const Destination& to : destinations) store(storage, options, report, body, to);
}

}  // namespace holdfast::spool::outbox
