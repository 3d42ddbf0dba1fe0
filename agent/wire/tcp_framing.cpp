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

  [[nodiscard]] Source message(Source envelope) override {
    Value head = Value::map();
    if (channel_ != Channel::kPublish) head.set("mid", ++message_id_);
    return framed(std::move(head), std::move(envelope));
  }

  [[nodiscard]] std::string filler(size_t bytes) override { return padded(bytes - least_filler()); }
  [[nodiscard]] size_t least_filler() const override { return padded(0).size(); }

  void feed(std::string_view bytes) override {
    if (!first_byte_ && !bytes.empty()) first_byte_ = bytes.front();
    splitter_.feed(bytes);
  }

  [[nodiscard]] Result<std::optional<Frame>> next() override {
    if (first_byte_ == '\xFF') return fail("the peer speaks ZeroMQ; is `transport` right?");
    auto bytes = splitter_.next();
    if (!bytes) return pass_on(bytes);
    if (!*bytes) return std::nullopt;
    auto whole = unpack_in_place(std::move(**bytes), limits_);
    if (!whole) return Frame{Frame::Kind::kDropped, whole.error().message};
    if (whole->find("body") == nullptr) return fail("the peer does not speak Salt's TCP transport");

    Value body = whole->take("body");
    // From 3007 on, a publish is packed once more.
    if (channel_ == Channel::kPublish && body.is_string()) {
      auto inner = unpack_in_place(body.take_text(), limits_);
      if (!inner) return Frame{Frame::Kind::kDropped, inner.error().message};
      body = std::move(*inner);
    }
    return Frame{Frame::Kind::kMessage, {}, std::move(body)};
  }

 private:
  static Source framed(Value head, Source body) {
    body.prepend(pack_up_to(Value::map({{"head", std::move(head)}}), "body"));
    return body;
  }

  // {enc: "clear", p: TEXT}, where the text's length takes two bytes whatever it is.
  static std::string padded(size_t count) {
    const std::string body = cat(pack_up_to(Value::map({{"enc", "clear"}}), "p"), '\xDA',
                                 static_cast<char>(count >> 8U), static_cast<char>(count));
    return framed(Value::map(), body + std::string(count, ' ')).take_all();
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
