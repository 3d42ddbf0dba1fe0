// The rules of the outbox: what is kept, what leaves next, and what is given up. Each runs inside a
// transaction of Storage.
#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "agent/spool/message.h"
#include "agent/spool/storage.h"
#include "agent/spool/types.h"

namespace holdfast::spool::outbox {

// While the disk takes no writes, messages past this much memory are dropped.
inline constexpr std::int64_t kMaxUnsavedBytes = std::int64_t{64} << 20;
// SQLite takes no value of a gigabyte.
inline constexpr std::int64_t kMaxMessageBytes = std::int64_t{512} << 20;

// One queue of the outbox: what is owed to `to`, or the copies of it for another master.
struct Route {
  Destination to;
  bool copies = false;

  // NOLINTNEXTLINE(modernize-use-nullptr): clang-tidy 14 sees a null in the implied `<=> 0`
  auto operator<=>(const Route&) const = default;
};

struct Pick {
  std::optional<Message> message;
  std::optional<Uptime> next_due;  // With no message: when there will be one, if nothing changes.
};

enum class Outcome : std::uint8_t { kConfirmed, kRefused, kTooLarge };

[[nodiscard]] std::string chain_of(const JobResult& result);

// Stores `load` once for each destination. `model` gives kind, uid and chain, and may give the
// time at which it was made. Makes room by dropping older messages.
void add(Storage& storage, const Options& options, Envelope model, const Value& load,
         const std::vector<Destination>& destinations);

// A result that may take so long to send that nothing should wait for it.
[[nodiscard]] bool is_large(const Envelope& envelope);

// The first message of the route that is due, and whose chain and uid are not `busy`.
[[nodiscard]] Pick next(Storage& storage, const Route& route, const std::set<std::string>& busy,
                        bool may_be_large = true);
// The first message of one chain that is due.
[[nodiscard]] Pick next_in_chain(Storage& storage, const Destination& to, const std::string& chain,
                                 bool may_be_large = true);
void settle(Storage& storage, const Options& options, std::int64_t id, bool copy, Outcome outcome);
// For a result that a master has confirmed. If it was given up on its way there, the failure in its
// place has waited behind it, and must not follow.
void withdraw_failure(Storage& storage, const Envelope& result);

// Drops some of what is too old. The rest goes in later transactions.
void expire(Storage& storage, const Options& options);
void apply_new_limits(Storage& storage, const Options& options);

// Turns the unreported drops of `group` into one event for each of `destinations`.
void report_drops(Storage& storage, const Options& options, const std::string& group,
                  const std::vector<Destination>& destinations);

}  // namespace holdfast::spool::outbox
