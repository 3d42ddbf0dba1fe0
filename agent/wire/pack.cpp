#include <bit>
#include <msgpack.hpp>
#include <vector>

#include "agent/wire/msgpack.h"
#include "base/large_value.h"
#include "base/text.h"

namespace holdfast::wire {
namespace {

// Writes values, and the events of msgpack's parser, to `out`.
class Packer : public msgpack::null_visitor {
 public:
  // Takes what is large in place of `out`. It must use up `out` first.
  using Divert = std::function<void(const Value::Large* owner, std::string_view bytes)>;

  explicit Packer(Strings strings, Divert divert = {})
      : strings_(strings), divert_(std::move(divert)) {}

  void write(const char* data, size_t size) { out.append(data, size); }

  bool add(const Value& value) {
    if (const Value::Large* large = value.as_large()) {
      if (strings_ == Strings::kAsTheyAre) return add_bytes(large, large->packed);
      return msgpack::parse(large->packed.data(), large->packed.size(), *this);
    }
    switch (value.kind()) {
      case Value::Kind::kNil:
        return visit_nil();
      case Value::Kind::kBool:
        return visit_boolean(value.truthy());
      case Value::Kind::kInteger:
        return visit_negative_integer(value.as_int().value_or(0));
      case Value::Kind::kHugeInteger:
        return visit_positive_integer(value.as_uint().value_or(0));
      case Value::Kind::kReal:
        return visit_float64(value.as_double().value_or(0));
      case Value::Kind::kText:
      case Value::Kind::kBytes:
        return add_string(value.text(), value.kind() == Value::Kind::kText);
      case Value::Kind::kList:
        start_array(static_cast<uint32_t>(value.items().size()));
        for (const Value& item : value.items()) add(item);
        return true;
      case Value::Kind::kMap:
        start_map(static_cast<uint32_t>(value.entries().size()));
        for (const auto& [key, item] : value.entries()) {
          add(key);
          add(item);
        }
        return true;
      case Value::Kind::kExtension:
        break;
    }
    return add_extension(value.as_extension()->type, value.as_extension()->data);
  }

  bool visit_nil() { return done(packer_.pack_nil()); }
  bool visit_boolean(bool flag) { return done(flag ? packer_.pack_true() : packer_.pack_false()); }
  bool visit_positive_integer(uint64_t number) { return done(packer_.pack_uint64(number)); }
  bool visit_negative_integer(int64_t number) { return done(packer_.pack_int64(number)); }
  bool visit_float32(float number) { return visit_float64(number); }
  // msgpack-cxx would write 2.0 as the integer 2.
  bool visit_float64(double number) {
    const auto bits = std::bit_cast<uint64_t>(number);
    out += '\xCB';
    for (int shift = 56; shift >= 0; shift -= 8) out += static_cast<char>(bits >> shift);
    return done(packer_);
  }
  bool visit_str(const char* data, uint32_t size) { return add_string({data, size}, true); }
  bool visit_bin(const char* data, uint32_t size) { return add_string({data, size}, false); }
  bool visit_ext(const char* data, uint32_t size) {
    return add_extension(static_cast<int8_t>(data[0]), {data + 1, size - 1});
  }
  bool start_array(uint32_t size) { return done(packer_.pack_array(size)); }
  bool start_map(uint32_t size) { return done(packer_.pack_map(size)); }

  std::string out;

 private:
  bool add_string(std::string_view text, bool is_text) {
    if (strings_ != Strings::kAsTheyAre) is_text = strings_ == Strings::kByContent && is_utf8(text);
    const auto size = static_cast<uint32_t>(text.size());
    is_text ? packer_.pack_str(size) : packer_.pack_bin(size);
    return add_bytes(nullptr, text);
  }

  bool add_extension(int8_t type, std::string_view data) {
    packer_.pack_ext(data.size(), type);
    return add_bytes(nullptr, data);
  }

  bool add_bytes(const Value::Large* owner, std::string_view bytes) {
    if (divert_ && bytes.size() >= Value::Large::kSmallest) {
      divert_(owner, bytes);
    } else {
      out += bytes;
    }
    return done(packer_);
  }

  bool done(const msgpack::packer<Packer>& /*written*/) {
    if (divert_ && out.size() >= Source::kPieceBytes) divert_(nullptr, {});
    return true;
  }

  Strings strings_;
  Divert divert_;
  msgpack::packer<Packer> packer_{*this};
};

struct ShapeFinder : msgpack::null_visitor {
  bool start_array(uint32_t size) { return start_map(size); }
  bool start_map(uint32_t size) {
    shape.most_items = std::max<size_t>(shape.most_items, size);
    shape.has_compound_key = shape.has_compound_key || in_key;
    return true;
  }
  bool start_map_key() { return in_key = true; }
  bool end_map_key() { return !(in_key = false); }

  void add(const Value& value) {
    if (const Value::Large* large = value.as_large()) {
      msgpack::parse(large->packed.data(), large->packed.size(), *this);
      return;
    }
    if (value.is_list() || value.is_map()) {
      start_map(static_cast<uint32_t>(value.items().size() + value.entries().size()));
    }
    for (const Value& item : value.items()) add(item);
    for (const auto& [key, item] : value.entries()) {
      start_map_key();
      add(key);
      end_map_key();
      add(item);
    }
  }

  Shape shape;
  bool in_key = false;
};

}  // namespace

std::string pack(const Value& value, Strings strings) {
  Packer packer(strings);
  packer.add(value);
  return std::move(packer.out);
}

void pack_to(const std::function<void(std::string_view)>& take, const Value& value,
             Strings strings) {
  Packer packer(strings, [&](const Value::Large* /*owner*/, std::string_view bytes) {
    take(packer.out);
    packer.out.clear();
    take(bytes);
  });
  packer.add(value);
  take(packer.out);
}

Source pack_lazily(const Value& value) {
  struct Part {
    std::shared_ptr<const std::string> buffer;
    std::string_view bytes;
  };
  std::vector<Part> parts;
  size_t size = 0;
  const auto keep = [&parts, &size](std::shared_ptr<const std::string> buffer,
                                    std::optional<std::string_view> part = std::nullopt) {
    const std::string_view bytes = part.value_or(*buffer);
    size += bytes.size();
    if (!bytes.empty()) parts.push_back({std::move(buffer), bytes});
  };
  Packer packer(Strings::kAsTheyAre, [&](const Value::Large* owner, std::string_view bytes) {
    if (owner == nullptr) packer.out += bytes;
    keep(std::make_shared<std::string>(std::exchange(packer.out, {})));
    if (owner != nullptr) keep(owner->buffer, bytes);
  });
  packer.add(value);
  if (parts.empty()) return {std::move(packer.out)};
  keep(std::make_shared<std::string>(std::move(packer.out)));
  return {size, [parts = std::move(parts), next = size_t{0}]() mutable {
            Part& part = parts.at(next);
            std::string piece(part.bytes.substr(0, Source::kPieceBytes));
            part.bytes.remove_prefix(piece.size());
            if (part.bytes.empty()) parts[next++].buffer.reset();
            return piece;
          }};
}

std::string pack_in_place(Value value) {
  if (value.as_large() == nullptr) return pack(value);
  std::shared_ptr<std::string> buffer = value.as_large()->buffer;
  const std::string_view packed = value.as_large()->packed;
  value = {};
  return cut_out(std::move(buffer), packed);
}

std::string pack_up_to(Value map, std::string_view key, std::optional<size_t> size) {
  map.set(key, {});
  Packer packer(Strings::kAsTheyAre);
  packer.add(map);
  packer.out.pop_back();
  if (size) msgpack::packer<Packer>(packer).pack_bin(static_cast<uint32_t>(*size));
  return std::move(packer.out);
}

Shape shape_of(const Value& value) {
  ShapeFinder finder;
  finder.add(value);
  pack_to([&finder](std::string_view bytes) { finder.shape.bytes += bytes.size(); }, value,
          Strings::kAsTheyAre);
  return finder.shape;
}

}  // namespace holdfast::wire
