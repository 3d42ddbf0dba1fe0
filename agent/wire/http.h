// The little HTTP that comes before a WebSocket or a proxy's tunnel.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/result.h"

namespace holdfast::wire {

// "salt.example:4506" or "[2001:db8::1]:4506"
[[nodiscard]] std::string authority(std::string_view host, uint16_t port);

// Asks a proxy for a tunnel. `credentials` is "user:password", or empty.
[[nodiscard]] std::string connect_request(std::string_view authority, std::string_view credentials);

// Reads a response up to the empty line. Only its status is kept: the rest is a stranger's text.
class ResponseHead {
 public:
  static constexpr size_t kMostBytes = 16384;

  // Takes from the front of `bytes`, and no further than the head goes. Gives the status once the
  // head is whole. After that or an error it is of no further use.
  [[nodiscard]] Result<std::optional<int>> read(std::string_view& bytes);

 private:
  std::string text_;
};

}  // namespace holdfast::wire
