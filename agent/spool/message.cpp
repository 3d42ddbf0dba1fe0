#include "agent/spool/message.h"

#include <utility>

#include "agent/wire/msgpack.h"
#include "base/clock.h"

namespace holdfast::spool {
namespace {

constexpr std::size_t kBodyDigestBytes = 32;
constexpr std::size_t kDeepestStoredValue = 1024;

}  // namespace

Moment moment_now() {
  return {std::chrono::floor<Uptime>(time_since_boot()), to_unix_seconds(wall_now())};
}

std::string subject_of(Kind kind, const Value& load) {
  if (kind == Kind::kResult) return std::string(load["jid"].text());
  const Value::List& batch = load["events"].items();
  return std::string((batch.empty() ? load : batch.front())["tag"].text());
}

Source pack_body(const Value& load) {
  Source body = wire::pack_lazily(load);
  body.prepend(masters::digest_of(load));
  return body;
}

Result<Value> unpack_stored(std::string bytes) {
  const wire::Limits limits{
      .max_bytes = bytes.size(), .max_depth = kDeepestStoredValue, .max_values = bytes.size() + 1};
  return wire::unpack_in_place(std::move(bytes), limits);
}

std::optional<Message> unpack_body(const Envelope& envelope, std::string body) {
  if (body.size() <= kBodyDigestBytes) return std::nullopt;
  std::string digest = body.substr(0, kBodyDigestBytes);
  body.erase(0, kBodyDigestBytes);
  Result<Value> load = unpack_stored(std::move(body));
  if (!load || !load->is_map()) return std::nullopt;
  return Message{envelope, std::move(digest), std::move(*load)};
}

}  // namespace holdfast::spool
