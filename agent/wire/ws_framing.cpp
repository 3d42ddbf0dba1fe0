// Salt's WebSocket transport: an HTTP upgrade, then one binary message for each envelope.
#include <wslay/wslay.h>

#include <cstring>

#include "agent/wire/crypto.h"
#include "agent/wire/framing.h"
#include "agent/wire/http.h"
#include "agent/wire/msgpack.h"

namespace holdfast::wire {
namespace {

using Wslay = std::unique_ptr<wslay_frame_context, void (*)(wslay_frame_context*)>;

Wslay make_wslay(const wslay_frame_callbacks& callbacks, void* user) {
  wslay_frame_context* context = nullptr;
  HOLDFAST_CHECK(wslay_frame_context_init(&context, &callbacks, user) == 0);
  return {context, &wslay_frame_context_free};
}

std::string ws_frame(wslay_opcode opcode, std::string_view payload, bool last = true) {
  constexpr size_t kLongestHeader = 14;
  constexpr wslay_frame_callbacks kCallbacks{
      .send_callback =
          [](const uint8_t* data, size_t size, int, void* out) {
            static_cast<std::string*>(out)->append(reinterpret_cast<const char*>(data), size);
            return static_cast<ssize_t>(size);
          },
      .genmask_callback =
          [](uint8_t* mask, size_t size, void*) {
            std::memcpy(mask, random_bytes(size).data(), size);
            return 0;
          }};
  std::string bytes;
  bytes.reserve(kLongestHeader + payload.size());
  wslay_frame_iocb frame{.fin = static_cast<uint8_t>(last),
                         .opcode = static_cast<uint8_t>(opcode),
                         .payload_length = payload.size(),
                         .mask = 1,
                         .data = reinterpret_cast<const uint8_t*>(payload.data()),
                         .data_length = payload.size()};
  HOLDFAST_CHECK(wslay_frame_send(make_wslay(kCallbacks, &bytes).get(), &frame) ==
                 static_cast<ssize_t>(payload.size()));
  return bytes;
}

class WsFraming final : public Framing {
 public:
  WsFraming(Channel channel, size_t max_message_bytes, std::string authority)
      : channel_(channel),
        limits_{.max_bytes = max_message_bytes, .max_values = kMostEnvelopeValues},
        authority_(std::move(authority)),
        reader_(make_wslay({.recv_callback = &give_bytes}, this)) {}

  // The hash of the key in the answer is not checked. It proves nothing that the sign-in does not,
  // and needs SHA-1, which a machine may refuse.
  [[nodiscard]] std::string opening() const override {
    constexpr size_t kKeyBytes = 16;
    return cat("GET /ws HTTP/1.1\r\nHost: ", authority_,
               "\r\nUpgrade: websocket\r\nConnection: Upgrade\r\nSec-WebSocket-Version: 13\r\n"
               "Sec-WebSocket-Key: ",
               to_base64(random_bytes(kKeyBytes)), "\r\n\r\n");
  }

  [[nodiscard]] Source message(Source envelope) override {
    return ws_frame(WSLAY_BINARY_FRAME, envelope.take_all());
  }

  [[nodiscard]] std::string ping(std::string_view context) override {
    return ws_frame(WSLAY_PING, context);
  }

  // Pongs, for a publisher that has answered a ping. A 3007 publisher reads nothing, and would keep
  // those and every whole message in memory for good: it gets all but empty pieces of a message
  // that never ends.
  [[nodiscard]] std::string filler(size_t bytes) override {
    const size_t piece = has_ponged_ ? 64 : least_filler();
    std::string frames;
    while (bytes > 0) {
      const size_t size = bytes < 2 * piece ? bytes : piece;
      const std::string payload(size - least_filler(), '\0');
      frames += has_ponged_ ? ws_frame(WSLAY_PONG, payload) : endless_message(payload);
      bytes -= size;
    }
    return frames;
  }
  // A header and a mask.
  [[nodiscard]] size_t least_filler() const override { return 6; }

  void feed(std::string_view bytes) override { buffer_ += bytes; }

  [[nodiscard]] Result<std::optional<Frame>> next() override {
    if (!upgraded_) return read_upgrade();
    for (;;) {
      wslay_frame_iocb piece{};
      const ssize_t status = wslay_frame_recv(reader_.get(), &piece);
      if (status == WSLAY_ERR_WANT_READ) break;
      if (status < 0 || piece.rsv != 0 || piece.mask != 0) return malformed();
      auto frame = take_piece(piece);
      if (!frame || *frame) return frame;
    }
    // Making a new string gives back the memory of a large read.
    buffer_.substr(std::exchange(consumed_, 0)).swap(buffer_);
    return std::nullopt;
  }

 private:
  std::string endless_message(std::string_view piece) {
    return ws_frame(std::exchange(filling_, true) ? WSLAY_CONTINUATION_FRAME : WSLAY_BINARY_FRAME,
                    piece, false);
  }

  static ssize_t give_bytes(uint8_t* out, size_t room, int /*flags*/, void* user) {
    auto& self = *static_cast<WsFraming*>(user);
    const size_t size = self.buffer_.copy(reinterpret_cast<char*>(out), room, self.consumed_);
    self.consumed_ += size;
    return static_cast<ssize_t>(size);
  }

  static Result<std::optional<Frame>> malformed() { return fail("a WebSocket frame is malformed"); }

  Result<std::optional<Frame>> read_upgrade() {
    constexpr int kSwitchingProtocols = 101;
    std::string_view unread = buffer_;
    const auto status = head_.read(unread);
    buffer_ = std::string(unread);
    if (!status) return fail(status.error().message, "; is `transport` as on the master?");
    const std::optional<int>& code = *status;
    if (!code) return std::nullopt;
    if (*code != kSwitchingProtocols) {
      return fail("a WebSocket was asked for, and the answer has HTTP status ", *code);
    }
    upgraded_ = true;
    return Frame{Frame::Kind::kReady};
  }

  // A message comes in frames, with control frames between them, and each frame in pieces.
  Result<std::optional<Frame>> take_piece(const wslay_frame_iocb& piece) {
    const std::string_view bytes(reinterpret_cast<const char*>(piece.data), piece.data_length);
    const bool control = wslay_is_ctrl_frame(piece.opcode) != 0;
    if (control) {
      control_ += bytes;
    } else if (piece.opcode != (continued_ ? WSLAY_CONTINUATION_FRAME : WSLAY_BINARY_FRAME)) {
      return malformed();
    } else if (message_size_ += bytes.size(); message_size_ <= limits_.max_bytes) {
      message_.append(bytes);
      const uint64_t to_come = piece.payload_length - frame_size_ - bytes.size();
      if (to_come <= limits_.max_bytes - message_size_) message_.wait_for(message_size_ + to_come);
    }
    frame_size_ += bytes.size();
    if (frame_size_ < piece.payload_length) return std::nullopt;
    frame_size_ = 0;
    if (control) return take_control(piece.opcode);
    continued_ = piece.fin == 0;
    if (continued_) return std::nullopt;
    return take_message();
  }

  Result<std::optional<Frame>> take_control(uint8_t opcode) {
    std::string payload = std::exchange(control_, {});
    if (opcode == WSLAY_PING) return Frame{Frame::Kind::kPing, ws_frame(WSLAY_PONG, payload)};
    has_ponged_ = has_ponged_ || opcode == WSLAY_PONG;
    if (opcode == WSLAY_PONG) return Frame{Frame::Kind::kPong, std::move(payload)};
    if (opcode == WSLAY_CONNECTION_CLOSE) return Frame{Frame::Kind::kClosed};
    return malformed();
  }

  Frame take_message() {
    std::string bytes = message_.take(message_.unread().size());
    if (const uint64_t size = std::exchange(message_size_, 0); size > limits_.max_bytes) {
      return {Frame::Kind::kDropped,
              cat("it has ", size, " bytes; the limit is ", limits_.max_bytes)};
    }
    auto value = unpack_in_place(std::move(bytes), limits_);
    // A publish is packed once more.
    if (value && channel_ == Channel::kPublish && value->is_string()) {
      value = unpack_in_place(value->take_text(), limits_);
    }
    if (!value) return {Frame::Kind::kDropped, value.error().message};
    return {Frame::Kind::kMessage, {}, std::move(*value)};
  }

  Channel channel_;
  Limits limits_;
  std::string authority_;
  ResponseHead head_;
  Wslay reader_;
  std::string buffer_;
  size_t consumed_ = 0;
  std::string control_;
  ReadBuffer message_;
  uint64_t frame_size_ = 0;    // read so far
  uint64_t message_size_ = 0;  // read so far, kept or not
  bool upgraded_ = false;
  bool continued_ = false;
  bool filling_ = false;
  bool has_ponged_ = false;
};

}  // namespace

std::unique_ptr<Framing> ws_framing(Channel channel, size_t max_message_bytes,
                                    std::string authority) {
  return std::make_unique<WsFraming>(channel, max_message_bytes, std::move(authority));
}

}  // namespace holdfast::wire
