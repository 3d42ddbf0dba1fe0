#include "agent/spool/message.h"

#include <utility>

#include "agent/wire/crypto.h"
#include "agent/wire/msgpack.h"
#include "base/clock.h"

namespace holdfast::spool {
namespace {

constexpr int kSignatureVersion = 1;
constexpr std::size_t kBodyDigestBytes = 32;
constexpr std::size_t kDeepestStoredValue = 1024;
constexpr char kListOfThree = '\x93';

}  // namespace

Moment moment_now() {
  return {std::chrono::floor<Uptime>(time_since_boot()), to_unix_seconds(wall_now())};
}

Value take_event_load(Event& event) {
  Value load = Value::map({{"cmd", "_minion_event"}, {"pretag", Value()}});
  if (event.fields.find("events") == nullptr) {
    load.set("tag", event.tag);
    load.set("data", std::move(event.data));
  }
  if (Value::Map* fields = event.fields.as_map()) {
    for (auto& [name, value] : *fields) {
      if (name.text() != "cmd") load.set(name.text(), std::move(value));
    }
  }
  return load;
}

std::string subject_of(Kind kind, const Value& load) {
  if (kind == Kind::kResult) return std::string(load["jid"].text());
  const Value::List& batch = load["events"].items();
  return std::string((batch.empty() ? load : batch.front())["tag"].text());
}

std::string digest_of(Kind kind, const Value& load) {
  constexpr auto kCanonical = wire::Strings::kAllBytes;
  if (kind == Kind::kEvent) return wire::sha256(wire::pack(load["data"], kCanonical));
  // Packed piece by piece, because building the list would copy a result that may be huge.
  std::string outcome(1, kListOfThree);
  for (const char* field : {"return", "retcode", "success"}) {
    wire::pack_into(outcome, load[field], kCanonical);
  }
  return wire::sha256(outcome);
}

std::string pack_body(Kind kind, const Value& load) {
  std::string body = digest_of(kind, load);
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

Result<> sign_message(api::Masters& masters, std::string_view minion_id, Message& message) {
  const Envelope& envelope = message.envelope;
  const bool is_event = envelope.kind == Kind::kEvent;
  if (is_event && message.load.find("events") != nullptr) return {};
  const std::string digest = to_hex(message.digest);
  const Value covered = Value::list({"holdfast-1", is_event ? "event" : "return", minion_id,
                                     message.load[is_event ? "tag" : "jid"], envelope.uid,
                                     envelope.created.unix_seconds, digest});
  const Result<std::string> signature = masters.sign(wire::pack(covered, wire::Strings::kAllBytes));
  if (!signature) return pass_on(signature);
  message.load.set("holdfast", Value::map({{"version", kSignatureVersion},
                                           {"uid", envelope.uid},
                                           {"time", envelope.created.unix_seconds},
                                           {"digest", digest},
                                           {"sig", wire::to_base64(*signature)}}));
  return {};
}

// False is a refusal, an empty text an exception in the master, an empty map a load it did not
// like.
bool is_confirmation(std::string_view reply) {
  const Result<Value> answer = wire::unpack(reply);
  return answer && (answer->is_nil() || answer->as_bool() == true);
}

}  // namespace holdfast::spool
