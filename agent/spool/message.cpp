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

std::string pack_body(const Value& load) {
  std::string body = masters::digest_of(load);
  wire::pack_into(body, load);
  return body;
}

Result<Value> unpack_stored(std::string_view bytes) {
  return wire::unpack(bytes, {.max_bytes = bytes.size(),
                              .max_depth = kDeepestStoredValue,
                              .max_values = bytes.size() + 1});
}

std::optional<Message> unpack_body(const Envelope& envelope, std::string_view body) {
  if (body.size() <= kBodyDigestBytes) return std::nullopt;
  Result<Value> load = unpack_stored(body.substr(kBodyDigestBytes));
  if (!load || load->as_map() == nullptr) return std::nullopt;
  return Message{envelope, std::string(body.substr(0, kBodyDigestBytes)), std::move(*load)};
}

}  // namespace holdfast::spool
