// Strings as C libraries take them.
#pragma once

#include <string>
#include <string_view>

namespace holdfast::wire {

inline const unsigned char* as_bytes(std::string_view text) {
  return reinterpret_cast<const unsigned char*>(text.data());
}

inline unsigned char* as_bytes(std::string& text) {
  return reinterpret_cast<unsigned char*>(text.data());
}

}  // namespace holdfast::wire
