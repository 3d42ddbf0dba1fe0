// The client's side of ZMTP 3.1 with the NULL mechanism, and of ZMTP 2.0, as DEALER or
// SUB. The two differ only in the handshake, and in that 2.0 has no commands.
//
// libzmq 4.2 greets as 3.0. It answers a ping, though its first releases leave out the context, and
// it takes a subscription only as a message.
#include <algorithm>

#include "agent/wire/crypto.h"
#include "agent/wire/framing.h"
#include "agent/wire/msgpack.h"

namespace holdfast::wire {
namespace {

constexpr size_t kGreetingBytes = 64;
constexpr size_t kLongestCommand = 4096;
constexpr size_t kLongestPingContext = 16;
constexpr uint8_t kMoreFlag = 1;
constexpr uint8_t kLongFlag = 2;
constexpr uint8_t kCommandFlag = 4;
// Of ZMTP 2.0.
constexpr size_t kOldGreetingBytes = 14;
constexpr char kPubType = 1;
constexpr char kSubType = 2;
constexpr char kDealerType = 5;
constexpr char kRouterType = 6;
constexpr char kXpubType = 9;

std::string big_endian(uint64_t number, size_t width) {
  std::string bytes(width, '\0');
  for (size_t i = width; i-- > 0; number >>= 8U) bytes[i] = static_cast<char>(number);
  return bytes;
}

uint64_t from_big_endian(std::string_view bytes) {
  uint64_t number = 0;
  for (const char byte : bytes) number = number << 8U | static_cast<uint8_t>(byte);
  return number;
}

// All of ours are short.
std::string zmtp_command(std::string_view name, std::string_view data) {
  return cat(char{kCommandFlag}, big_endian(1 + name.size() + data.size(), 1),
             big_endian(name.size(), 1), name, data);
}

// Takes a field that has its length in front.
std::optional<std::string_view> take_counted(std::string_view& bytes, size_t width) {
  if (bytes.size() < width) return std::nullopt;
  const uint64_t size = from_big_endian(bytes.substr(0, width));
  if (bytes.size() - width < size) return std::nullopt;
  const std::string_view field = bytes.substr(width, size);
  bytes.remove_prefix(width + size);
  return field;
}

class Zmtp final : public Framing {
 public:
  Zmtp(Channel channel, size_t max_message_bytes) : channel_(channel), max_(max_message_bytes) {}

  // NULL has nothing to negotiate, so READY need not wait for the peer's greeting.
  [[nodiscard]] std::string opening() const override {
    const std::string signature = cat('\xFF', std::string(8, '\0'), '\x7F');
    // The revision, our socket type, and a frame with an empty identity.
    if (is_2_0()) {
      return cat(signature, '\x01', channel_ == Channel::kBulk ? kDealerType : kSubType, '\0',
                 '\0');
    }
    std::string greeting = signature + "\x03\x01NULL";
    greeting.resize(kGreetingBytes);
    const std::string_view type = channel_ == Channel::kRequest ? "DEALER" : "SUB";
    return greeting +
           zmtp_command("READY", cat("\x0BSocket-Type", big_endian(type.size(), 4), type));
  }

  // An empty frame, then the envelope.
  [[nodiscard]] Source message(Source envelope) override {
    envelope.prepend(cat(char{kMoreFlag}, '\0', char{kLongFlag}, big_endian(envelope.size(), 8)));
    return envelope;
  }

  // The time to live is 0: the master is never asked to drop us.
  [[nodiscard]] std::string ping(std::string_view context) override {
    if (unanswered_.empty()) unanswered_ = context.substr(0, kLongestPingContext);
    return zmtp_command("PING", cat(big_endian(0, 2), context.substr(0, kLongestPingContext)));
  }

  // libzmq skips a command that it does not know, even from a peer of ZMTP 2.0.
  [[nodiscard]] std::string filler(size_t bytes) override {
    constexpr size_t kPiece = 128;
    std::string commands;
    while (bytes > 0) {
      const size_t size = bytes < 2 * kPiece ? bytes : kPiece;
      commands += zmtp_command("PAD", std::string(size - least_filler(), '\0'));
      bytes -= size;
    }
    return commands;
  }
  [[nodiscard]] size_t least_filler() const override { return zmtp_command("PAD", "").size(); }

  // A filtering master puts a topic first; any other starts with the first byte of a small map.
  // The empty topic would draw every other minion's copy from a filtering master.
  [[nodiscard]] std::string subscriptions(std::string_view minion_id) const override {
    const auto subscription = [this](std::string_view topic) {
      return is_3_0_ || is_2_0() ? cat('\0', big_endian(1 + topic.size(), 1), '\x01', topic)
                                 : zmtp_command("SUBSCRIBE", topic);
    };
    std::string bytes = subscription("broadcast");
    if (const auto hash = digest("sha1", minion_id)) bytes += subscription(to_hex(*hash));
    for (uint64_t first = 0x80; first <= 0x8F; ++first) bytes += subscription(big_endian(first, 1));
    return bytes;
  }

  [[nodiscard]] std::string_view doubt() const override {
    if (!is_3_0_ || has_ponged_) return {};
    return "The peer greets as ZMTP 3.0 and has answered no ping: upgrade its libzmq to 4.2 or "
           "later";
  }

  [[nodiscard]] size_t heartbeat_bytes() const override {
    constexpr size_t kHeartbeatBytes = 9;
    return !is_3_0_ && skip_ == 0 && unread().empty() ? kHeartbeatBytes : 0;
  }

  void feed(std::string_view bytes) override { buffer_.append(bytes); }

  [[nodiscard]] Result<std::optional<Frame>> next() override {
    for (;;) {
      const size_t before = unread().size();
      auto frame = greeted_ ? read_frame() : read_greeting();
      if (!frame || *frame) return frame;
      if (unread().size() == before) break;
    }
    buffer_.wait_for(std::exchange(awaited_, 0));
    return std::nullopt;
  }

 private:
  [[nodiscard]] std::string_view unread() const { return buffer_.unread(); }
  [[nodiscard]] bool is_2_0() const {
    return channel_ == Channel::kBulk || channel_ == Channel::kQuietPublish;
  }

  Result<std::optional<Frame>> read_greeting() {
    const std::string_view bytes = unread();
    if ((!bytes.empty() && bytes[0] != '\xFF') || (bytes.size() > 9 && (bytes[9] & 1) == 0)) {
      return fail("the peer does not speak ZeroMQ");
    }
    if (bytes.size() > 10 && bytes[10] < 3) return fail("the peer's ZeroMQ is older than 4.0");
    if (is_2_0()) return read_old_greeting(bytes);
    if (bytes.size() < kGreetingBytes) return std::nullopt;
    if (bytes.substr(12, 5) != std::string_view("NULL\0", 5)) {
      return fail("the peer wants a ZeroMQ security mechanism, which Salt does not use");
    }
    greeted_ = true;
    is_3_0_ = bytes[10] == 3 && bytes[11] == 0;
    buffer_.skip(kGreetingBytes);
    return std::nullopt;
  }

  Result<std::optional<Frame>> read_old_greeting(std::string_view bytes) {
    if (bytes.size() < kOldGreetingBytes) return std::nullopt;
    const char type = bytes[11];
    const bool fits =
        channel_ == Channel::kBulk ? type == kRouterType : type == kPubType || type == kXpubType;
    if (!fits || bytes[12] != 0) return fail("the peer does not speak ZMTP 2.0");
    skip_ = static_cast<uint8_t>(bytes[13]);  // its identity
    buffer_.skip(kOldGreetingBytes);
    greeted_ = ready_ = true;
    return Frame{Frame::Kind::kReady, std::string(type == kXpubType ? Frame::kBroker : "")};
  }

  Result<std::optional<Frame>> read_frame() {
    if (skip_ > 0) {
      const size_t skipped = std::min<uint64_t>(skip_, unread().size());
      skip_ -= skipped;
      buffer_.skip(skipped);
      return std::nullopt;
    }
    const std::string_view bytes = unread();
    if (bytes.empty()) return std::nullopt;
    const auto flags = static_cast<uint8_t>(bytes[0]);
    if (flags > (kMoreFlag | kLongFlag | kCommandFlag))
      return fail("a ZeroMQ frame has unknown flags");
    const size_t header = (flags & kLongFlag) != 0 ? 9 : 2;
    if (bytes.size() < header) return std::nullopt;
    const uint64_t size = from_big_endian(bytes.substr(1, header - 1));
    const bool command = (flags & kCommandFlag) != 0;
    if (command && size > kLongestCommand) return fail("a ZeroMQ command is too long");
    if (!command && !ready_) return fail("a message came before the ZeroMQ handshake");

    // Only a message's last frame has content: before it come a topic or an empty delimiter.
    const bool last = (flags & kMoreFlag) == 0;
    if (!command && (!last || size > max_)) {
      buffer_.skip(header);
      skip_ = size;
      if (!last) return std::nullopt;
      return Frame{Frame::Kind::kDropped, cat("it has ", size, " bytes; the limit is ", max_)};
    }
    if (bytes.size() - header < size) {
      awaited_ = header + size;
      return std::nullopt;
    }
    buffer_.skip(header);
    std::string body = buffer_.take(size);
    if (command) return read_command(body);
    auto value =
        unpack_in_place(std::move(body), {.max_bytes = max_, .max_values = kMostEnvelopeValues});
    if (!value) return Frame{Frame::Kind::kDropped, value.error().message};
    return Frame{Frame::Kind::kMessage, {}, std::move(*value)};
  }

  Result<std::optional<Frame>> read_command(std::string_view body) {
    const auto name = take_counted(body, 1);
    if (!name) return fail("a ZeroMQ command is malformed");
    if (*name == "ERROR")
      return fail("the peer refused: ", printable(take_counted(body, 1).value_or("")));
    if (!ready_)
      return *name == "READY" ? read_ready(body) : fail("the peer skipped its handshake");
    if (*name == "PONG") {
      has_ponged_ = true;
      const std::string earliest = std::exchange(unanswered_, {});
      return Frame{Frame::Kind::kPong, body.empty() ? earliest : std::string(body)};
    }
    if (*name == "PING" && body.size() >= 2) {
      return Frame{Frame::Kind::kPing, zmtp_command("PONG", body.substr(2, kLongestPingContext))};
    }
    return std::nullopt;
  }

  Result<std::optional<Frame>> read_ready(std::string_view properties) {
    while (const auto name = take_counted(properties, 1)) {
      const auto value = take_counted(properties, 4);
      if (!value) break;
      if (to_lower(*name) != "socket-type") continue;
      ready_ = channel_ == Channel::kRequest ? *value == "ROUTER" : value->ends_with("PUB");
      // A master publishes on a PUB socket. Only a broker, to pass subscriptions on, has an XPUB.
      if (ready_)
        return Frame{Frame::Kind::kReady, std::string(*value == "XPUB" ? Frame::kBroker : "")};
      return fail("the port has a ZeroMQ socket of type ", printable(*value),
                  "; are master_port and publish_port right?");
    }
    return fail("the peer's ZeroMQ handshake names no socket type");
  }

  Channel channel_;
  size_t max_;
  ReadBuffer buffer_;
  size_t awaited_ = 0;  // the size of a frame that has come in part
  uint64_t skip_ = 0;
  std::string unanswered_;  // the context of the first ping since the last pong
  bool greeted_ = false;
  bool is_3_0_ = false;
  bool has_ponged_ = false;
  bool ready_ = false;
};

}  // namespace

std::unique_ptr<Framing> zmtp_framing(Channel channel, size_t max_message_bytes) {
  return std::make_unique<Zmtp>(channel, max_message_bytes);
}

}  // namespace holdfast::wire
