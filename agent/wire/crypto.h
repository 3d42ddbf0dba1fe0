// Digests, encodings and randomness.
#pragma once

#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>

#include "base/value.h"

namespace holdfast::wire {

// The raw digest by one of Salt's hash_type names, such as "sha256"; nothing for an unknown name.
[[nodiscard]] std::optional<std::string> digest(std::string_view algorithm, std::string_view bytes);
[[nodiscard]] std::string sha256(std::string_view bytes);
// Of the values back to back, packed with every string as bytes: masters write text for bytes.
[[nodiscard]] std::string sha256_of_packed(std::initializer_list<Value> values);
[[nodiscard]] std::string random_bytes(size_t count);
[[nodiscard]] bool equal_in_constant_time(std::string_view a, std::string_view b);
[[nodiscard]] std::string to_base64(std::string_view bytes);
[[nodiscard]] std::string to_pem(std::string_view label, std::string_view der);
// White space is skipped.
[[nodiscard]] std::optional<std::string> from_base64(std::string_view text);

}  // namespace holdfast::wire
