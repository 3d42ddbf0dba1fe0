#include "agent/config/proxy.h"

#include <charconv>

#include "base/address.h"

namespace holdfast::config {
namespace {

// A % that starts no escape stands for itself.
std::string percent_decoded(std::string_view text) {
  std::string bytes;
  for (std::size_t at = 0; at < text.size(); ++at) {
    unsigned char byte = 0;
    const char* digits = text.data() + at + 1;
    const bool escape = text[at] == '%' && at + 2 < text.size() &&
                        std::from_chars(digits, digits + 2, byte, 16).ptr == digits + 2;
    bytes += escape ? static_cast<char>(byte) : text[at];
    if (escape) at += 2;
  }
  return bytes;
}

}  // namespace

Result<Proxy> Proxy::parse(std::string_view text) {
  constexpr std::size_t kLongest = 2048;
  constexpr std::string_view kForm = "http://HOST:PORT or http://USER:PASSWORD@HOST:PORT";
  if (text.size() > kLongest) return fail("has over ", kLongest, " bytes");
  text = trim(text);
  if (const std::size_t colon = text.find(':');
      colon != std::string_view::npos && text.substr(colon).starts_with("://")) {
    if (to_lower(text.substr(0, colon)) != "http") {
      return fail("only a plain HTTP proxy is supported, as ", kForm);
    }
    text.remove_prefix(colon + 3);
  }
  std::string credentials;
  if (const std::size_t at = text.rfind('@'); at != std::string_view::npos) {
    credentials = percent_decoded(text.substr(0, at));
    if (credentials.find(':') == std::string::npos) credentials += ':';
    text.remove_prefix(at + 1);
  }
  if (text.ends_with('/')) text.remove_suffix(1);
  Result<HostPort> place = HostPort::parse(text);
  const std::uint16_t port = place ? place->port.value_or(0) : 0;
  if (port == 0) return fail("expected ", kForm);
  return Proxy{std::move(place->host), port, std::move(credentials)};
}

}  // namespace holdfast::config
