#include <limits>
#include <utility>

#include "agent/config/words.h"
#include "agent/config/yaml.h"

namespace holdfast::config {
namespace {

constexpr std::string_view kDecimalDigits = "0123456789_";

bool made_of(std::string_view text, std::string_view characters) {
  return text.find_first_not_of(characters) == std::string_view::npos;
}

bool is_decimal(std::string_view text) {
  return !text.empty() && text.front() != '_' && made_of(text, kDecimalDigits);
}

std::string without_underscores(std::string_view text) {
  std::string digits(text);
  std::erase(digits, '_');
  return digits;
}

std::optional<std::int64_t> digits_in_base(std::string_view text, int base) {
  return parse_digits(without_underscores(text), base);
}

// 1:30 is ninety.
std::optional<std::int64_t> sexagesimal(std::string_view text) {
  const std::size_t colon = text.rfind(':');
  if (colon == std::string_view::npos) {
    return is_decimal(text) ? digits_in_base(text, 10) : std::nullopt;
  }
  const std::string_view last = text.substr(colon + 1);
  if (last.size() > 2 || !made_of(last, "0123456789")) return std::nullopt;
  const auto low = parse_integer(last);
  const auto high = sexagesimal(text.substr(0, colon));
  if (!low || *low >= 60 || !high || *high >= std::numeric_limits<std::int64_t>::max() / 60) {
    return std::nullopt;
  }
  return *high * 60 + *low;
}

std::optional<std::int64_t> unsigned_integer(std::string_view text, bool had_sign) {
  if (text.starts_with("0x")) return digits_in_base(text.substr(2), 16);
  if (text.starts_with("0b")) return digits_in_base(text.substr(2), 2);
  if (!text.starts_with('0')) return sexagesimal(text);
  if (!made_of(text, "01234567_")) return std::nullopt;
  return digits_in_base(text, had_sign ? 8 : 10);
}

std::optional<double> unsigned_float(std::string_view text, bool had_sign) {
  if (is_one_of(text, ".inf .Inf .INF")) return std::numeric_limits<double>::infinity();
  if (!had_sign && is_one_of(text, ".nan .NaN .NAN")) {
    return std::numeric_limits<double>::quiet_NaN();
  }
  const std::size_t point = text.find('.');
  if (point == std::string_view::npos) return std::nullopt;
  const std::string_view whole = text.substr(0, point);
  std::string_view fraction = text.substr(point + 1);

  if (whole.find(':') != std::string_view::npos) {
    const auto count = sexagesimal(whole);
    if (!count || !made_of(fraction, kDecimalDigits)) return std::nullopt;
    return parse_number(std::to_string(*count) + "." + without_underscores(fraction));
  }
  if (const std::size_t e = fraction.find_first_of("eE"); e != std::string_view::npos) {
    // Without its sign, an exponent makes the scalar text.
    const std::string_view exponent = fraction.substr(e + 1);
    if (exponent.size() < 2 || !made_of(exponent.substr(0, 1), "+-") ||
        !made_of(exponent.substr(1), "0123456789")) {
      return std::nullopt;
    }
    fraction = fraction.substr(0, e);
  }
  const bool well_formed = whole.empty() ? !had_sign && is_decimal(fraction)
                                         : is_decimal(whole) && made_of(fraction, kDecimalDigits);
  return well_formed ? parse_number(without_underscores(text)) : std::nullopt;
}

}  // namespace

Node plain_scalar(std::string text) {
  constexpr std::size_t kLongestNumber = 128;
  Node node;
  node.kind = Node::Kind::kText;
  node.text = std::move(text);
  std::string_view rest = node.text;
  if (rest.size() > kLongestNumber) return node;
  if (rest.empty() || is_one_of(rest, "~ null Null NULL")) {
    node.kind = Node::Kind::kNull;
    return node;
  }
  const bool yes = is_one_of(rest, "yes Yes YES true True TRUE on On ON");
  if (yes || is_one_of(rest, "no No NO false False FALSE off Off OFF")) {
    node.kind = Node::Kind::kBool;
    node.integer = yes ? 1 : 0;
    return node;
  }
  const int sign = rest.front() == '-' ? -1 : 1;
  const bool had_sign = rest.front() == '-' || rest.front() == '+';
  if (had_sign) rest.remove_prefix(1);
  if (const auto integer = unsigned_integer(rest, had_sign)) {
    node.kind = Node::Kind::kInteger;
    node.integer = sign * *integer;
  } else if (const auto real = unsigned_float(rest, had_sign)) {
    node.kind = Node::Kind::kFloat;
    node.real = sign * *real;
  }
  return node;
}

}  // namespace holdfast::config
