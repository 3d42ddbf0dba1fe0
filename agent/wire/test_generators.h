// Random values and random cuts, for the property tests.
#pragma once

#include <rapidcheck.h>

#include <algorithm>

#include "base/testing.h"

namespace holdfast::wire {

// Call it inside a property.
inline Value any_value(int depth = 3) {
  const auto any_string = [] {
    // Lengths on both sides of each change of header.
    return *rc::gen::arbitrary<std::string>() +
           std::string(*rc::gen::element<size_t>(0, 0, 0, 31, 255, 65535), 'x');
  };
  const auto count = *rc::gen::element<size_t>(0, 1, 2, 3, depth == 1 ? 17 : 2);
  Value value;
  switch (*rc::gen::inRange(0, depth > 0 ? 10 : 8)) {
    case 0:
      return value;
    case 1:
      return *rc::gen::arbitrary<bool>();
    case 2:
      return *rc::gen::arbitrary<int64_t>();
    case 3:
      return *rc::gen::arbitrary<uint64_t>();
    case 4:
      return static_cast<double>(*rc::gen::arbitrary<int32_t>()) / 4;
    case 5:
      return any_string();
    case 6:
      return Value::bytes(any_string());
    case 7:
      return Value::Extension{78, any_string()};
    case 8:
      value = Value::list();
      for (size_t i = 0; i < count; ++i) value.push(any_value(depth - 1));
      return value;
    default:
      value = Value::map();
      for (size_t i = 0; i < count; ++i)
        value.as_map()->emplace_back(any_value(0), any_value(depth - 1));
      return value;
  }
}

// Call it inside a property. Half of the pieces are of a few bytes, so that headers get cut.
inline std::vector<std::string_view> any_split(std::string_view bytes) {
  std::vector<std::string_view> pieces;
  for (uint64_t state = *rc::gen::arbitrary<uint64_t>(); !bytes.empty();) {
    state = state * 6364136223846793005U + 1442695040888963407U;
    pieces.push_back(
        bytes.substr(0, 1 + (state >> 33U) % ((state >> 63U) != 0 ? 3 : bytes.size())));
    bytes.remove_prefix(pieces.back().size());
  }
  return pieces;
}

}  // namespace holdfast::wire
