#include "agent/wire/framing.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include "agent/wire/msgpack.h"
#include "agent/wire/test_generators.h"
#include "agent/wire/trail.h"

namespace holdfast::wire {
namespace {

using Kind = Frame::Kind;
using testing::HasSubstr;

std::string zmtp_frame(uint8_t flags, std::string_view body) {
  if (body.size() < 256) return cat(static_cast<char>(flags), static_cast<char>(body.size()), body);
  std::string frame(1, static_cast<char>(flags | 2U));
  for (int shift = 56; shift >= 0; shift -= 8) frame += static_cast<char>(body.size() >> shift);
  return frame.append(body);
}

std::string zmtp_handshake(std::string_view type) {
  std::string greeting = cat('\xFF', std::string(8, '\0'), "\x7F\x03\x01NULL");
  greeting.resize(64);
  return greeting + zmtp_frame(4, cat("\x05READY\x0BSocket-Type", std::string(3, '\0'),
                                      static_cast<char>(type.size()), type));
}

struct Reading {
  std::vector<Frame> frames;
  std::string error;

  bool operator==(const Reading&) const = default;
};

Reading read_pieces(const std::unique_ptr<Framing>& framing,
                    const std::vector<std::string_view>& pieces) {
  Reading reading;
  for (const std::string_view piece : pieces) {
    framing->feed(piece);
    for (;;) {
      auto frame = framing->next();
      if (!frame) return {reading.frames, frame.error().message};
      if (!*frame) break;
      reading.frames.push_back(std::move(**frame));
    }
  }
  return reading;
}

TEST(Zmtp, AnswersAPingWithItsContext) {
  const std::string stream = zmtp_handshake("PUB") + zmtp_frame(4, "\x04PING\x01\x01here");
  const Reading reading = read_pieces(zmtp_framing(Channel::kPublish, 100), {stream});
  EXPECT_EQ(reading, (Reading{{{Kind::kReady}, {Kind::kPing, zmtp_frame(4, "\x04PONGhere")}}}));
}

TEST(Zmtp, WorksWithAPeerOfVersion3Point0) {
  const auto framing = zmtp_framing(Channel::kPublish, 100);
  std::string handshake = zmtp_handshake("PUB");
  handshake[11] = 0;
  EXPECT_EQ(read_pieces(framing, {handshake}), (Reading{{{Kind::kReady}}}));
  EXPECT_TRUE(framing->subscriptions("web01").starts_with(zmtp_frame(0, "\001broadcast")));
  std::ignore = framing->ping("first");
  std::ignore = framing->ping("second");
  EXPECT_THAT(std::string(framing->doubt()), HasSubstr("ZMTP 3.0"));
  EXPECT_EQ(read_pieces(framing, {zmtp_frame(4, "\x04PONG")}), (Reading{{{Kind::kPong, "first"}}}));
  EXPECT_EQ(framing->doubt(), "");
}

constexpr std::string_view kUpgraded = "HTTP/1.1 101 Switching Protocols\r\n\r\n";

std::string server_frame(uint8_t first_byte, std::string_view body) {
  const char first = static_cast<char>(first_byte);
  if (body.size() < 126) return cat(first, static_cast<char>(body.size()), body);
  return cat(first, '\x7E', static_cast<char>(body.size() >> 8U), static_cast<char>(body.size()),
             body);
}

// The first byte of a short frame of ours, and its payload.
std::string unmasked(std::string_view frame) {
  std::string plain(1, frame.at(0));
  for (size_t i = 6; i < frame.size(); ++i)
    plain += static_cast<char>(frame[i] ^ frame[2 + (i - 6) % 4]);
  return plain;
}

TEST(Ws, ReadsFragmentsAndControlFramesHoweverTheyAreCut) {
  const Value envelope = Value::map({{"load", std::string(5000, 'x')}});
  const std::string publish = pack(Value::bytes(pack(envelope)));
  const std::string stream =
      cat(kUpgraded, server_frame(0x02, publish.substr(0, 9)), server_frame(0x8A, "context"),
          server_frame(0x80, publish.substr(9)), server_frame(0x82, std::string(6001, 'x')),
          server_frame(0x82, pack(envelope)), server_frame(0x88, ""));
  const Reading expected{{{Kind::kReady},
                          {Kind::kPong, "context"},
                          {Kind::kMessage, "", envelope},
                          {Kind::kDropped, "it has 6001 bytes; the limit is 6000"},
                          {Kind::kMessage, "", envelope},
                          {Kind::kClosed}}};
  for (const size_t size : {size_t{1}, size_t{7}, stream.size()}) {
    std::vector<std::string_view> pieces;
    for (size_t at = 0; at < stream.size(); at += size)
      pieces.push_back(std::string_view(stream).substr(at, size));
    EXPECT_EQ(read_pieces(ws_framing(Channel::kPublish, 6000, "salt:4505"), pieces), expected);
  }
}

TEST(Ws, SendsMaskedFramesAndAFillerThatNeverEnds) {
  const auto framing = ws_framing(Channel::kRequest, 100, "salt:4506");
  EXPECT_THAT(framing->opening(), HasSubstr("\r\nHost: salt:4506\r\n"));
  EXPECT_EQ(unmasked(framing->message(pack("hello")).take_all()), "\x82" + pack("hello"));
  EXPECT_EQ(unmasked(framing->filler(6)), "\x02");
  EXPECT_EQ(unmasked(framing->filler(6)), std::string(1, '\0'));
  const Reading reading = read_pieces(framing, {kUpgraded, server_frame(0x89, "here")});
  EXPECT_EQ(unmasked(reading.frames.at(1).bytes), "\x8Ahere");
}

TEST(Framing, AFillerHasJustTheSizeThatIsAskedFor) {
  const auto ponged = ws_framing(Channel::kPublish, 100, "salt:4505");
  read_pieces(ponged, {kUpgraded, server_frame(0x8A, "1")});
  EXPECT_EQ(unmasked(ponged->filler(7)), std::string("\x8A\0", 2));
  const auto zmtp = zmtp_framing(Channel::kPublish, 100);
  const auto tcp = tcp_framing(Channel::kPublish, 100);
  const auto ws = ws_framing(Channel::kPublish, 100, "salt:4505");
  for (Framing* framing : {zmtp.get(), tcp.get(), ws.get(), ponged.get()}) {
    for (size_t size = framing->least_filler(); size <= 1200; ++size) {
      ASSERT_EQ(framing->filler(size).size(), size);
    }
  }
  EXPECT_EQ(unpack(tcp->filler(300)).value()["body"]["enc"], "clear");
}

// The extension's tests have the same numbers.
TEST(Trail, HasOneMarkInEachStretch) {
  EXPECT_EQ(next_mark("secret", 0), 23U);
  EXPECT_EQ(next_mark("secret", 23U), 23U);
  EXPECT_EQ(next_mark("secret", 23U + 1), 91U);
  EXPECT_EQ(next_mark("secret", uint64_t{1} << 40U), 1099511627799U);
}

TEST(Ws, NamesWhatIsWrong) {
  const auto error = [](const std::string& stream) {
    return read_pieces(ws_framing(Channel::kRequest, 100, "salt:4506"), {stream}).error;
  };
  EXPECT_THAT(error(zmtp_handshake("ROUTER")), HasSubstr("`transport`"));
  EXPECT_THAT(error("HTTP/1.1 502 Bad Gateway\r\n\r\n"), HasSubstr("502"));
  // Text, a stray continuation, compression, a split ping and an unknown control frame.
  for (const uint8_t first_byte : {0x81, 0x80, 0xC2, 0x09, 0x8B}) {
    EXPECT_THAT(error(cat(kUpgraded, server_frame(first_byte, "x"))), HasSubstr("malformed"));
  }
}

TEST(Zmtp, DropsWhatItCannotReadAndGoesOn) {
  const std::string stream = zmtp_handshake("PUB") + zmtp_frame(0, std::string(1001, 'x')) +
                             zmtp_frame(0, "\x92\x01") + zmtp_frame(0, pack("next"));
  const Reading reading = read_pieces(zmtp_framing(Channel::kPublish, 1000), {stream});
  EXPECT_EQ(reading, (Reading{{{Kind::kReady},
                               {Kind::kDropped, "it has 1001 bytes; the limit is 1000"},
                               {Kind::kDropped, "MessagePack is truncated"},
                               {Kind::kMessage, "", "next"}}}));
}

TEST(Zmtp, TheBulkChannelShakesHandsTheOldWay) {
  const auto framing = zmtp_framing(Channel::kBulk, 100);
  EXPECT_EQ(to_hex(framing->opening()), "ff00000000000000007f01050000");
  const std::string stream = cat('\xFF', std::string(8, '\0'), "\x7F\x03\x06", zmtp_frame(0, "id"),
                                 zmtp_frame(1, ""), zmtp_frame(0, pack("reply")));
  EXPECT_EQ(read_pieces(framing, {stream}),
            (Reading{{{Kind::kReady}, {Kind::kMessage, "", "reply"}}}));
}

TEST(Zmtp, AQuietSubscriptionShakesHandsTheOldWay) {
  const auto framing = zmtp_framing(Channel::kQuietPublish, 100);
  EXPECT_EQ(to_hex(framing->opening()), "ff00000000000000007f01020000");
  const std::string stream = cat('\xFF', std::string(8, '\0'), "\x7F\x03\x01", zmtp_frame(0, ""),
                                 zmtp_frame(1, "topic"), zmtp_frame(0, pack("job")));
  EXPECT_EQ(read_pieces(framing, {stream}),
            (Reading{{{Kind::kReady}, {Kind::kMessage, "", "job"}}}));
  EXPECT_TRUE(framing->subscriptions("web01").starts_with(zmtp_frame(0, "\001broadcast")));
}

TEST(Zmtp, TheEndOfAFrameIsNeverTakenForAHeartbeat) {
  const auto framing = zmtp_framing(Channel::kPublish, 100);
  read_pieces(framing, {zmtp_handshake("PUB")});
  const std::string heartbeat = zmtp_frame(4, cat("\x04PING", std::string(2, '\0')));
  for (const size_t size : {50, 500}) {
    const std::string frame = zmtp_frame(0, pack(std::string(size, 'x')));
    for (const char& byte : frame) {
      EXPECT_EQ(framing->heartbeat_bytes(), &byte == frame.data() ? heartbeat.size() : 0);
      read_pieces(framing, {{&byte, 1}});
    }
  }
}

TEST(Framing, AnEnvelopeHoldsALimitedNumberOfValues) {
  const auto last_frame = [](Transport transport, size_t values) {
    // The list counts too, and on TCP so do the map around it and its key.
    const bool zeromq = transport == Transport::kZeromq;
    const Value list = Value::List(values - (zeromq ? 1 : 3));
    const std::string stream = zeromq ? zmtp_handshake("ROUTER") + zmtp_frame(0, pack(list))
                                      : pack(Value::map({{"body", list}}));
    return read_pieces((zeromq ? zmtp_framing : tcp_framing)(Channel::kRequest, 1U << 20U),
                       {stream})
        .frames.back();
  };
  for (const Transport transport : {Transport::kZeromq, Transport::kTcp}) {
    EXPECT_EQ(last_frame(transport, kMostEnvelopeValues).kind, Kind::kMessage);
    for (const size_t values : {kMostEnvelopeValues + 1, size_t{500'000}}) {
      EXPECT_THAT(last_frame(transport, values).bytes, HasSubstr("more than 65536 values"));
    }
  }
}

TEST(Zmtp, ACommandIsRefusedByItsLengthAlone) {
  const auto error_of = [](size_t length, size_t sent) {
    std::string command = "\x04PONG";
    command.resize(length);
    const std::string stream = zmtp_handshake("PUB") + zmtp_frame(4, command).substr(0, sent);
    return read_pieces(zmtp_framing(Channel::kPublish, 1000), {stream}).error;
  };
  EXPECT_EQ(error_of(4096, std::string::npos), "");
  EXPECT_EQ(error_of(4097, 9), "a ZeroMQ command is too long");
}

TEST(Framing, NamesAPeerOfTheWrongKind) {
  const auto error = [](auto make, const std::string& stream) {
    return read_pieces(make(Channel::kRequest, 1000), {stream}).error;
  };
  EXPECT_THAT(error(zmtp_framing, "SSH-2.0"), HasSubstr("does not speak ZeroMQ"));
  EXPECT_THAT(error(zmtp_framing, zmtp_handshake("PUB")),
              HasSubstr("master_port and publish_port"));
  EXPECT_THAT(error(tcp_framing, zmtp_handshake("ROUTER")), HasSubstr("speaks ZeroMQ"));
  EXPECT_THAT(error(tcp_framing, "HTTP/1.1 400"), HasSubstr("does not speak Salt"));
}

RC_GTEST_PROP(FramingProperty, AnySplitOfZmtpReadsTheSame, ()) {
  std::string stream = zmtp_handshake("PUB");
  Reading expected{{{Kind::kReady}}};
  for (int i = 0; i < 3; ++i) {
    const Value value = any_value();
    if (*rc::gen::arbitrary<bool>()) stream += zmtp_frame(1, "topic");
    stream += zmtp_frame(0, pack(value)) + zmtp_frame(4, "\x04PONGcontext");
    expected.frames.push_back({Kind::kMessage, "", value});
    expected.frames.push_back({Kind::kPong, "context"});
  }
  RC_ASSERT(static_cast<bool>(
      read_pieces(zmtp_framing(Channel::kPublish, 1U << 26U), any_split(stream)) == expected));
}

RC_GTEST_PROP(FramingProperty, AnySplitOfTcpReadsTheSame, ()) {
  std::string stream;
  Reading expected;
  for (int i = 0; i < 3; ++i) {
    const Value envelope = Value::map({{"load", any_value()}});
    const Value body = *rc::gen::arbitrary<bool>() ? Value::bytes(pack(envelope)) : envelope;
    stream += pack(Value::map({{"head", Value::map()}, {"body", body}}));
    expected.frames.push_back({Kind::kMessage, "", envelope});
  }
  RC_ASSERT(static_cast<bool>(
      read_pieces(tcp_framing(Channel::kPublish, 1U << 26U), any_split(stream)) == expected));
}

RC_GTEST_PROP(FramingProperty, AnySplitOfGarbageReadsTheSame, (const std::string& garbage)) {
  for (const auto make : {&zmtp_framing, &tcp_framing}) {
    const std::string stream = (make == &zmtp_framing ? zmtp_handshake("PUB") : "") + garbage;
    RC_ASSERT(static_cast<bool>(read_pieces(make(Channel::kPublish, 50), any_split(stream)) ==
                                read_pieces(make(Channel::kPublish, 50), {stream})));
  }
}

}  // namespace
}  // namespace holdfast::wire
