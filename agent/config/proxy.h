// The value of `[link] proxy`.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "base/result.h"

namespace holdfast::config {

struct Proxy {
  std::string host;  // A name or an address, without brackets.
  std::uint16_t port = 0;
  std::string credentials;  // "user:password", or empty.

  // "[http://][USER:PASSWORD@]HOST:PORT[/]". An error quotes nothing of the text, because a typing
  // slip can put the password anywhere in it.
  [[nodiscard]] static Result<Proxy> parse(std::string_view text);
};

}  // namespace holdfast::config
