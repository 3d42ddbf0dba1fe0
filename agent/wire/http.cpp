#include "agent/wire/http.h"

#include "agent/wire/crypto.h"

namespace holdfast::wire {

std::string authority(std::string_view host, uint16_t port) {
  if (host.find(':') == std::string_view::npos) return cat(host, ':', port);
  // A zone means nothing on another machine.
  return cat('[', host.substr(0, host.find('%')), "]:", port);
}

std::string connect_request(std::string_view authority, std::string_view credentials) {
  const std::string login =
      credentials.empty() ? "" : cat("Proxy-Authorization: Basic ", to_base64(credentials), "\r\n");
  return cat("CONNECT ", authority, " HTTP/1.1\r\nHost: ", authority, "\r\n", login, "\r\n");
}

Result<std::optional<int>> ResponseHead::read(std::string_view& bytes) {
  // How the first line starts, with a 0 for any digit.
  constexpr std::string_view kStart = "HTTP/1.0 000";
  while (!bytes.empty()) {
    const char byte = bytes.front();
    bytes.remove_prefix(1);
    if (const size_t at = text_.size(); at < kStart.size()) {
      const bool fits = kStart[at] == '0' ? byte >= '0' && byte <= '9' : byte == kStart[at];
      if (!fits) return fail("the answer is not HTTP");
    }
    if (text_.size() == kMostBytes) return fail("the HTTP header has over ", kMostBytes, " bytes");
    text_ += byte;
    if (text_.ends_with("\n\r\n") || text_.ends_with("\n\n")) {
      const std::string head = std::exchange(text_, {});
      return static_cast<int>(parse_integer(head.substr(kStart.size() - 3, 3)).value_or(0));
    }
  }
  return std::nullopt;
}

}  // namespace holdfast::wire
