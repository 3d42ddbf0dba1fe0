// Salt's TCP transport: back-to-back maps {head, body}, with no handshake.
#include "agent/wire/framing.h"
#include "agent/wire/msgpack.h"

namespace holdfast::wire {
namespace {

class TcpFraming final : public Framing {
 public:
  TcpFraming(Channel channel, size_t max_message_bytes)
      : channel_(channel),
        limits_{.max_bytes = max_message_bytes, .max_values = kMostEnvelopeValues},
        splitter_(max_message_bytes) {}

  [[nodiscard]] std::string opening() const override { return {}; }

  [[nodiscard]] std::string message(Value envelope) override {
    Value head = Value::map();
    if (channel_ != Channel::kPublish) head.set("mid", ++message_id_);
    return framed(std::move(head), std::move(envelope));
  }

  [[nodiscard]] std::string filler() override {
    return framed(Value::map(), Value::map({{"enc", "clear"}}));
  }

  void feed(std::string_view bytes) override {
    if (!first_byte_ && !bytes.empty()) first_byte_ = bytes.front();
    splitter_.feed(bytes);
  }

  [[nodiscard]] Result<std::optional<Frame>> next() override {
    if (first_byte_ == '\xFF') return fail("the peer speaks ZeroMQ; is `transport` right?");
    auto bytes = splitter_.next();
    if (!bytes) return pass_on(bytes);
    if (!*bytes) return std::nullopt;
    auto whole = unpack(*std::exchange(*bytes, std::nullopt), limits_);
    if (!whole) return Frame{Frame::Kind::kDropped, whole.error().message};
    if (whole->find("body") == nullptr) return fail("the peer does not speak Salt's TCP transport");

    Value body = whole->take("body");
    // From 3007 on, a publish is packed once more.
    if (channel_ == Channel::kPublish && body.as_string() != nullptr) {
      auto inner = unpack(body.text(), limits_);
      if (!inner) return Frame{Frame::Kind::kDropped, inner.error().message};
      body = std::move(*inner);
    }
    return Frame{Frame::Kind::kMessage, {}, std::move(body)};
  }

 private:
  static std::string framed(Value head, Value body) {
    Value frame;
    frame.set("head", std::move(head));
    frame.set("body", std::move(body));
    return pack(frame);
  }

  Channel channel_;
  Limits limits_;
  MessageSplitter splitter_;
  std::optional<char> first_byte_;
  uint64_t message_id_ = 0;
};

}  // namespace

std::unique_ptr<Framing> tcp_framing(Channel channel, size_t max_message_bytes) {
  return std::make_unique<TcpFraming>(channel, max_message_bytes);
}

}  // namespace holdfast::wire
