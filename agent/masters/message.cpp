#include "agent/masters/message.h"

#include <utility>

#include "agent/wire/crypto.h"
#include "agent/wire/msgpack.h"

namespace holdfast::masters {
namespace {

constexpr size_t kUidBytes = 16;
constexpr int kSignatureVersion = 1;

bool is_event(const Value& load) { return load["cmd"].text() == "_minion_event"; }

}  // namespace

std::string new_uid() { return to_hex(wire::random_bytes(kUidBytes)); }

Value take_event_load(Event& event) {
  Value load = event.fields.is_map() ? std::move(event.fields) : Value::map({{"pretag", Value()}});
  load.set("cmd", "_minion_event");
  if (load.find("events") == nullptr) {
    load.set("tag", event.tag);
    load.set("data", std::move(event.data));
  }
  return load;
}

std::string digest_of(const Value& load) {
  if (is_event(load)) return wire::sha256_of_packed({load["data"]});
  return wire::sha256_of_packed({Value::list({load["return"], load["retcode"], load["success"]})});
}

Result<> sign(api::Masters& masters, std::string_view minion_id, Value& load,
              const Signed& covered) {
  const bool event = is_event(load);
  if (event && load.find("events") != nullptr) return {};
  const std::string digest = to_hex(covered.digest);
  const Value statement =
      Value::list({"holdfast-1", event ? "event" : "return", minion_id, load[event ? "tag" : "jid"],
                   covered.uid, covered.unix_seconds, digest});
  const Result<std::string> signature =
      masters.sign(wire::pack(statement, wire::Strings::kAllBytes));
  if (!signature) return pass_on(signature);
  load.set("holdfast", Value::map({{"version", kSignatureVersion},
                                   {"uid", covered.uid},
                                   {"time", covered.unix_seconds},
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

}  // namespace holdfast::masters
