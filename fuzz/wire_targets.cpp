// What comes from the network.
#include <algorithm>
#include <cstdlib>

#include "agent/jobs/job.h"
#include "agent/jobs/match/target.h"
#include "agent/jobs/native/plan.h"
#include "agent/spool/types.h"
#include "agent/wire/crypto.h"
#include "agent/wire/framing.h"
#include "agent/wire/http.h"
#include "agent/wire/messages.h"
#include "agent/wire/msgpack.h"
#include "agent/wire/sign_in.h"
#include "fuzz/targets.h"

namespace holdfast::fuzz {
namespace {

constexpr size_t kSmallMessageLimit = 2048;
constexpr unsigned kKeyBits = 2048;
constexpr size_t kSealKeyBytes = 56;
constexpr wire::Hash kDefaultHash = wire::Hash::kSha1;

Value sample_value() {
  return Value::map({{"text", "é"},
                     {7, Value::bytes("\xff")},
                     {"list", Value::list({Value(), true, -1, 1.5, UINT64_MAX})},
                     {"when", Value::Extension{78, "20260102T03:04:05.000006"}}});
}

Value sample_facts() {
  return Value::map({{"os", "Debian"},
                     {"cpus", 2},
                     {"roles", Value::list({"web", Value::map({{"db", "main"}})})},
                     {"ipv4", Value::list({"192.0.2.7"})},
                     {"ipv6", Value::list({"2001:db8::7"})},
                     {"cmd_blacklist_glob", Value::list({"rm *"})},
                     {"a", Value::map({{"b:c", Value::map({{1, Value()}})}})}});
}

void fuzz_values(std::string_view input) {
  wire::MessageSplitter splitter;
  splitter.feed(input);
  const auto whole = splitter.next();
  const Result<Value> value = wire::unpack(input);
  if (!value) return;
  HOLDFAST_CHECK(whole && *whole == input);
  const std::string packed = wire::pack(*value);
  HOLDFAST_CHECK(wire::pack(wire::unpack(packed).value()) == packed);
  HOLDFAST_CHECK(is_utf8(value->describe()));
}

std::vector<std::string> frames_of(wire::Framing& framing, std::string_view input, size_t piece) {
  std::vector<std::string> frames;
  for (size_t at = 0; at < input.size(); at += piece) {
    framing.feed(input.substr(at, piece));
    while (true) {
      const Result<std::optional<wire::Frame>> next = framing.next();
      if (!next) return frames;
      const std::optional<wire::Frame>& frame = *next;
      if (!frame) break;
      // A WebSocket's answer to a ping has a random mask.
      const bool answer = frame->kind == wire::Frame::Kind::kPing;
      frames.push_back(cat(static_cast<int>(frame->kind),
                           answer ? cat(frame->bytes.size()) : frame->bytes,
                           wire::pack(frame->message)));
    }
  }
  return frames;
}

// How the network cuts a stream into pieces changes nothing.
template <auto kMake>
void fuzz_framing(std::string_view input) {
  for (const wire::Channel channel : {wire::Channel::kRequest, wire::Channel::kPublish}) {
    const auto frames = [&](size_t piece) {
      const auto framing = kMake(channel, kSmallMessageLimit);
      std::ignore = framing->message(wire::pack(Value::map())).take_all();
      return frames_of(*framing, input, piece);
    };
    HOLDFAST_CHECK(frames(input.size()) == frames(3));
  }
}

std::vector<std::string> zmtp_seeds() {
  const auto frame = [](char flags, std::string_view body) {
    return cat(flags, static_cast<char>(body.size()), body);
  };
  std::string greeting = cat('\xff', std::string(8, '\0'), "\x7f\x03\x01NULL");
  greeting.resize(64);
  std::vector<std::string> seeds;
  for (const std::string_view type : {"ROUTER", "PUB"}) {
    const std::string ready =
        cat("\x05READY\x0bSocket-Type", std::string(3, '\0'), static_cast<char>(type.size()), type);
    seeds.push_back(cat(greeting, frame(4, ready), frame(4, "\x04PINGttcontext"),
                        frame(4, "\x04PONGcontext"), frame(1, type == "PUB" ? "broadcast" : ""),
                        frame(0, wire::pack(sample_value()))));
  }
  return seeds;
}

std::vector<std::string> tcp_seeds() {
  const auto frame = [](const Value& head, const Value& body) {
    return wire::pack(Value::map({{"head", head}, {"body", body}}));
  };
  return {frame(Value::map({{"mid", 1}}), sample_value()),
          frame(Value::map(), Value::bytes(wire::pack(sample_value()))) +
              frame(Value::map(), sample_value())};
}

std::unique_ptr<wire::Framing> sample_ws_framing(wire::Channel channel, size_t limit) {
  return wire::ws_framing(channel, limit, "salt:4506");
}

std::vector<std::string> ws_seeds() {
  const auto frame = [](char first_byte, std::string_view body) {
    return cat(first_byte, static_cast<char>(body.size()), body);
  };
  const std::string upgraded = "HTTP/1.1 101 Switching Protocols\r\nUpgrade: websocket\r\n\r\n";
  const std::string publish = wire::pack(Value::bytes(wire::pack(sample_value())));
  return {cat(upgraded, frame('\x82', wire::pack(sample_value())), frame('\x89', "ping"),
              frame('\x88', "")),
          cat(upgraded, frame('\x02', publish.substr(0, 5)), frame('\x8a', "context"),
              frame('\x80', publish.substr(5)))};
}

// What follows a proxy's answer is the master's, and must be left whole.
void fuzz_http(std::string_view input) {
  std::string_view rest = input;
  const std::optional<int> status = wire::ResponseHead().read(rest).value_or(std::nullopt);
  if (!status) return;
  const std::string_view head = input.substr(0, input.size() - rest.size());
  HOLDFAST_CHECK(*status >= 0 && *status <= 999 && head.ends_with('\n'));
  HOLDFAST_CHECK(head.size() <= wire::ResponseHead::kMostBytes &&
                 head.find("\r\n\r\n") >= head.size() - 4);
}

struct Parties {
  wire::PrivateKey master = wire::PrivateKey::generate(kKeyBits).value();
  wire::Identity minion =
      wire::Identity::make("web01", wire::PrivateKey::generate(kKeyBits).value(), "", {}).value();
  std::string key_text = wire::to_base64(wire::random_bytes(kSealKeyBytes));
  wire::SignIn sign_in{minion, std::nullopt};
};

const Parties& parties() {
  static const Parties kParties;
  return kParties;
}

Value acceptance() {
  const auto& [master, minion, key_text, sign_in] = parties();
  const Value key = Value::bytes(minion.key.public_key().encrypt(key_text, kDefaultHash).value());
  return Value::map(
      {{"pub_key", master.public_key().pem()},
       {"nonce", sign_in.request()["load"]["nonce"]},
       {"aes", key},
       {"session", key},
       {"sig", Value::bytes(master.sign_x931(to_hex(wire::sha256(key_text))).value())},
       {"publish_port", 4505}});
}

// The input is tried as a whole reply, and as changes to one that the master then signs: a fuzzer
// would never get past the signature by itself. Nil removes a field.
void fuzz_sign_in(std::string_view input) {
  const Result<Value> value = wire::unpack(input);
  if (!value) return;
  const auto& [master, minion, key_text, sign_in] = parties();
  const wire::Trust trust{.pinned = master.public_key()};
  HOLDFAST_CHECK(!sign_in.check(*value, trust));

  static const Value kAcceptance = acceptance();
  Value load = kAcceptance;
  for (const auto& [field, change] : value->entries()) {
    load.take(field.text());
    if (!change.is_nil()) load.set(field.text(), change);
  }
  const std::string packed = wire::pack(load);
  const Value reply =
      Value::map({{"load", Value::bytes(packed)},
                  {"sig", Value::bytes(master.sign(packed, kDefaultHash).value())}});
  const auto credentials = sign_in.check(reply, trust);
  HOLDFAST_CHECK(credentials || !value->entries().empty());
  HOLDFAST_CHECK(!credentials || credentials->master_key == master.public_key());
}

// The input is the master's answer to an offer, which it signs; then it is a key under GCM.
void fuzz_key_exchange(std::string_view input) {
  const wire::PrivateKey& master = parties().master;
  static const wire::KeyExchange kExchange =
      wire::KeyExchange::begin({.hash = wire::Hash::kSha256, .x25519 = true}, "id", "nonce")
          .value();
  const std::string covered = cat("X25519-HKDF-SHA256||id||nonce||", input, "||",
                                  wire::sha256(input), "||", wire::sha256(""));
  const Value load =
      Value::map({{"master_ephemeral", input},
                  {"aes_wrap", input},
                  {"master_ephemeral_sig", master.sign(covered, kDefaultHash).value()}});
  const auto keys = kExchange.finish(load, master.public_key(), kDefaultHash, "");
  HOLDFAST_CHECK(!keys || keys->shared.empty());
}

// As an envelope or a reply the input must be turned away. As a job, it is what a master has
// sealed.
void fuzz_publish(std::string_view input) {
  const Result<Value> value = wire::unpack(input);
  if (!value) return;
  const auto& [master, minion, key_text, sign_in] = parties();
  static const std::optional<wire::SealKey> kKey = wire::SealKey::parse(key_text);
  if (!kKey) std::abort();
  HOLDFAST_CHECK(!wire::verify_publish(*value, master.public_key(), true));
  HOLDFAST_CHECK(!kKey->open(std::string((*value)["load"].text())));
  HOLDFAST_CHECK(!wire::open_reply(*value, "nonce", minion, *kKey, master.public_key()));

  if (!jobs::is_job(*value)) return;
  const spool::JobKey key = spool::key_of(*value);
  HOLDFAST_CHECK(key.jid.find('/') == std::string::npos && spool::JobKey::parse(key.text()) == key);
  minion::Profile profile;
  profile.grains = profile.pillar = sample_facts();
  profile.collected_grains = profile.without_python = true;
  const jobs::Job job(key, {}, *value);
  std::ignore = jobs::plan_for(job, profile, Value::map());
  std::ignore = job.failure(job.describe());
  std::ignore = job.start_event_data("web01");
}

// The input is a load, or else "TYPE TARGET". What is known without facts stays so with them.
void fuzz_target(std::string_view input) {
  const size_t space = std::min(input.find(' '), input.size());
  const Value load = wire::unpack(input).value_or(
      Value::map({{"tgt_type", input.substr(0, space)},
                  {"tgt", input.substr(std::min(space + 1, input.size()))}}));
  static const Value kFacts = sample_facts();
  const match::Answer blind = match::is_targeted(load, {.id = "web01"});
  const match::Answer informed =
      match::is_targeted(load, {.id = "web01", .grains = &kFacts, .pillar = &kFacts});
  HOLDFAST_CHECK(blind == match::Answer::kUnknown || informed == match::Answer::kUnknown ||
                 blind == informed);
}

std::string sample_job(const char* fun, Value::List arguments) {
  return wire::pack(Value::map({{"jid", "20260102030405060708"},
                                {"fun", fun},
                                {"arg", std::move(arguments)},
                                {"tgt", Value::list({"web01"})},
                                {"tgt_type", "list"},
                                {"delimiter", ":"},
                                {"ret", ""},
                                {"user", "root"}}));
}

}  // namespace

std::vector<Target> wire_targets() {
  const auto packed = [](const Value::Map& entries) { return wire::pack(entries); };
  return {
      {"values", fuzz_values, {wire::pack(sample_value())}},
      {"zmtp", fuzz_framing<wire::zmtp_framing>, zmtp_seeds()},
      {"tcp", fuzz_framing<wire::tcp_framing>, tcp_seeds()},
      {"ws", fuzz_framing<sample_ws_framing>, ws_seeds()},
      {"http", fuzz_http, {"HTTP/1.0 200 Connection established\r\nVia: gate\r\n\r\n\xff"}},
      {"sign-in",
       fuzz_sign_in,
       {packed({}), packed({{"publish_port", "4505"}, {"pub_sig", "AAAA\n"}, {"token", "x"}}),
        packed({{"pub_key", Value()}, {"ret", "full"}}),
        packed({{"aes", "x"}, {"session", Value()}}),
        packed({{"load", Value::map({{"ret", "bad enc algo"}})}, {"sig", "x"}})}},
      {"key-exchange", fuzz_key_exchange, {std::string(32, 'x')}},
      {"publish",
       fuzz_publish,
       {packed({{"load", std::string(80, 'x')}, {"sig", "x"}, {"key", "x"}, {"pillar", "x"}}),
        packed({{"load", "x"}, {"sig", "x"}, {"sig_algo", "PSS-SHA256"}}),
        sample_job("cmd.run", {"echo a=b"}), sample_job("grains.get", {"roles:1:db", "none"}),
        sample_job("test.echo", {Value::map({{"__kwarg__", true}})})}},
      {"target",
       fuzz_target,
       {"glob w[a-f]b?[!2]*", "pcre ^(web|db)\\d+$", "list a,web01", "grain roles:db:m*",
        "pillar_pcre a:b:c:.*", "ipcidr 192.0.2.0/24", sample_job("test.ping", {}),
        "compound ( G@os:Deb* or E@w.* ) and not S@2001:db8::/32 or L@a,b and I|@a|b"}},
  };
}

}  // namespace holdfast::fuzz
