#include "agent/wire/msgpack.h"

#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include "agent/wire/test_generators.h"
#include "base/large_value.h"

namespace holdfast::wire {
namespace {

std::string unpack_error(std::string_view bytes, const Limits& limits = {}) {
  const auto value = unpack(bytes, limits);
  return value ? "none" : value.error().message;
}

TEST(MessagePack, IsWrittenAsPythonWritesIt) {
  EXPECT_EQ(to_hex(pack(Value::list({127, 128, -33, 2.0, Value(), true}))),
            "967fcc80d0dfcb4000000000000000c0c3");
  EXPECT_EQ(to_hex(pack(std::string(32, 'a'))).substr(0, 4), "d920");
}

TEST(MessagePack, StringsTakeTheFormAskedFor) {
  const Value strings = Value::list({"\xFF", Value::bytes("a")});
  EXPECT_EQ(to_hex(pack(strings)), "92a1ffc40161");
  EXPECT_EQ(to_hex(pack(strings, Strings::kByContent)), "92c401ffa161");
  EXPECT_EQ(to_hex(pack(strings, Strings::kAllBytes)), "92c401ffc40161");
}

TEST(MessagePack, HoldsItsLimitsExactly) {
  EXPECT_EQ(unpack_error(std::string(256, '\x91') + '\x01'), "none");
  EXPECT_EQ(unpack_error(std::string(257, '\x91') + '\x01'),
            "MessagePack is nested deeper than 256");
  EXPECT_EQ(unpack_error(std::string(5'000'000, '\x91')), "MessagePack is nested deeper than 256");
  EXPECT_EQ(unpack_error("\x92\x01\x02", {.max_values = 3}), "none");
  EXPECT_EQ(unpack_error("\x93\x01\x02\x03", {.max_values = 3}),
            "MessagePack is made of more than 3 values");
  EXPECT_EQ(unpack_error("\x92\x01\x02", {.max_bytes = 2}), "MessagePack is larger than 2 bytes");
}

RC_GTEST_PROP(MessagePack, AValueThatStaysInItsBytesIsLikeAnyOther, ()) {
  Value plain = Value::map({{"a", any_value()}, {"long", std::string(20'000, 'x')}});
  plain.as_map()->emplace_back(any_value(1), any_value());
  plain.as_map()->emplace_back(Value::bytes("a"), any_value());
  Value large = unpack_in_place(pack(plain)).value();
  RC_ASSERT(large.as_large() != nullptr);
  for (const char* key : {"a", "long", "lon", ""}) RC_ASSERT(large[key] == plain[key]);
  for (const Strings strings : {Strings::kAsTheyAre, Strings::kByContent, Strings::kAllBytes}) {
    std::string pieces;
    pack_to([&pieces](std::string_view piece) { pieces += piece; }, large, strings);
    RC_ASSERT(pieces == pack(plain, strings));
  }
  RC_ASSERT(shape_of(large).bytes == pack(plain).size());
  RC_ASSERT(shape_of(large).most_items == shape_of(plain).most_items);
  RC_ASSERT(shape_of(large).has_compound_key == shape_of(plain).has_compound_key);
  const Value copy = large;
  for (Value* value : {&large, &plain}) value->set("a", 1);
  RC_ASSERT(large == plain);
  RC_ASSERT(pack_lazily(large).take_all() == pack(plain));
  RC_ASSERT(large.take("long").take_text() == copy["long"].text());
}

TEST(MessagePack, TheShapeIsFoundAtAnyDepth) {
  const Value odd = Value::map({{Value::list({1}), 2}});
  EXPECT_TRUE(shape_of(Value::list({odd})).has_compound_key);
  const Shape shape = shape_of(Value::map({{"a", Value::list({1, Value::map(), 3})}}));
  EXPECT_FALSE(shape.has_compound_key);
  EXPECT_EQ(shape.most_items, 3U);
}

TEST(MessagePack, ALargeTextIsTakenOutWithoutACopy) {
  std::string bytes = pack(Value::map({{"load", std::string(100'000, 'x')}, {"id", "web01"}}));
  const char* place = bytes.data();
  Value envelope = unpack_in_place(std::move(bytes)).value();
  const std::string text = envelope.take("load").take_text();
  EXPECT_TRUE(text.data() == place);
  EXPECT_EQ(text, std::string(100'000, 'x'));
  EXPECT_EQ(envelope["id"].text(), "web01");
}

TEST(MessagePack, BelievesNoHeader) {
  for (const char* header : {"\xDD\xFF\xFF\xFF\xFF", "\xDF\xFF\xFF\xFF\xFF", "\xDB\xFF\xFF\xFF\xFF",
                             "\xC9\xFF\xFF\xFF\xFF"}) {
    EXPECT_FALSE(unpack(header));
    MessageSplitter splitter;
    splitter.feed(header);
    EXPECT_FALSE(splitter.next());
  }
  EXPECT_EQ(unpack_error("\x01\x02"), "MessagePack is followed by stray bytes");
}

TEST(MessagePack, SplitsAtTheLimitAndRefusesPastIt) {
  Value::Map entries;
  for (int key = 0; key < 70'000; ++key) entries.emplace_back(key, Value());
  for (const Value& value : {Value(std::string(70'000, 'x')), Value(Value::List(300)),
                             Value(Value::List(70'000)), Value(entries)}) {
    const std::string bytes = pack(value);
    MessageSplitter exact(bytes.size());
    // Starting over for each byte would take minutes.
    for (const char byte : std::string_view(bytes).substr(0, bytes.size() - 1)) {
      exact.feed({&byte, 1});
      ASSERT_FALSE(exact.next().value());
    }
    exact.feed(bytes.substr(bytes.size() - 1));
    EXPECT_TRUE(exact.next().value() == bytes);
    MessageSplitter tight(bytes.size() - 1);
    tight.feed(bytes);
    EXPECT_FALSE(tight.next());
  }
}

RC_GTEST_PROP(MessagePackProperty, ReadsWhatItWroteAndNoPartOfIt, ()) {
  const Value value = any_value();
  const std::string bytes = pack(value);
  RC_ASSERT(static_cast<bool>(unpack(bytes) == value));
  RC_ASSERT(!unpack(bytes.substr(0, *rc::gen::inRange<size_t>(0, bytes.size()))).has_value());
}

RC_GTEST_PROP(MessagePackProperty, AnySplitOfAStreamReadsTheSame, ()) {
  const std::vector<std::string> sent = {pack(any_value()), pack(any_value()), pack(any_value())};
  const std::string stream = join(sent, "");
  std::vector<std::string> received;
  MessageSplitter splitter;
  for (const std::string_view piece : any_split(stream)) {
    splitter.feed(piece);
    while (const auto message = splitter.next().value()) received.push_back(*message);
  }
  RC_ASSERT(static_cast<bool>(received == sent));
}

RC_GTEST_PROP(MessagePackProperty, TheSplitterAgreesWithTheReaderOnAnyBytes,
              (const std::string& bytes)) {
  MessageSplitter splitter;
  splitter.feed(bytes);
  const auto first = splitter.next();
  RC_ASSERT((first && *first == bytes) == unpack(bytes).has_value());
}

}  // namespace
}  // namespace holdfast::wire
