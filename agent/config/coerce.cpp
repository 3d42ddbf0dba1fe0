#include "agent/config/coerce.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "agent/config/words.h"
#include "agent/config/yaml.h"

namespace holdfast::config {
namespace {

// Far above any use, and low enough that sums and multiples of it cannot overflow.
constexpr Duration kLongestDuration = std::chrono::days(3650);
constexpr double kLargestInteger = 0x1p53;
constexpr std::string_view kNoSdb =
    "holdfast reads this option itself and cannot ask sdb for it; write the value";

struct Suffix {
  std::string_view spellings;
  double factor;
};
constexpr std::array<Suffix, 5> kTimeSuffixes = {{{"ms msec millisecond milliseconds", 0.001},
                                                  {"s sec secs second seconds", 1},
                                                  {"m min mins minute minutes", 60},
                                                  {"h hour hours", 3600},
                                                  {"d day days", 86400}}};
constexpr std::array<Suffix, 7> kSizeSuffixes = {{{"b bytes", 1},
                                                  {"k kib", 0x1p10},
                                                  {"m mib", 0x1p20},
                                                  {"g gib", 0x1p30},
                                                  {"kb", 1e3},
                                                  {"mb", 1e6},
                                                  {"gb", 1e9}}};

class Coercion {
 public:
  Coercion(const Option& option, const Node& node, Findings& findings)
      : option_(option), node_(node), findings_(findings) {}

  Value result() {
    if (is_unset()) return {};
    if (node_.kind == Node::Kind::kText && node_.text.starts_with("sdb://") &&
        option_.key != "master") {
      return refuse(kNoSdb);
    }
    switch (option_.type) {
      case Type::kFlag:
        return as_flag();
      case Type::kInteger:
      case Type::kBytes:
      case Type::kMilliseconds:
      case Type::kSeconds:
      case Type::kMinutes:
        return as_number();
      case Type::kOctal:
        return as_octal();
      case Type::kText:
      case Type::kPath:
        return as_text();
      case Type::kTextList:
        return as_texts();
      case Type::kSecondsByFunction:
        return as_seconds_by_function();
      case Type::kMap:
        return node_.kind == Node::Kind::kMap ? node_.to_value() : expected("a map");
      case Type::kAny:
        break;
    }
    return node_.to_value();
  }

 private:
  Value refuse(std::string_view cause) {
    findings_.error(node_.origin, option_.key, cause);
    return {};
  }

  Value expected(std::string_view what) {
    return refuse(cat("expected ", what, ", not ", node_.describe()));
  }

  [[nodiscard]] bool is_false() const {
    return node_.kind == Node::Kind::kBool && node_.integer == 0;
  }

  // Templates leave all sorts of nothing behind, and to Salt they mean the same.
  [[nodiscard]] bool is_unset() const {
    if (is_own_option(option_.key)) return node_.kind == Node::Kind::kNull;
    // Salt's manual shows unset options as Python does. Only a name can really be "None".
    const bool none = node_.text == "None";
    switch (option_.type) {
      case Type::kFlag:
        if (none) return option_.key == "ipv6";
        // An empty flag is off, but that is no way to turn off a guard.
        return node_.is_empty() && (option_.guard || option_.fallback != "True");
      case Type::kText:
      case Type::kPath:
        if (none) return !option_.choices.empty() || option_.key == "source_interface_name";
        if (node_.kind == Node::Kind::kText && is_one_of(option_.key, "log_file pki_dir"))
          return false;
        return !node_.truthy();
      case Type::kTextList:
        return node_.kind == Node::Kind::kNull;
      case Type::kMap:
      case Type::kAny:
        // `ssl: {}` asks for TLS.
        return node_.kind != Node::Kind::kMap && !is_false() && (none || !node_.truthy());
      default:
        return none || node_.is_empty() || (option_.guard && is_false());
    }
  }

  Value as_flag() {
    if (node_.kind == Node::Kind::kBool) return node_.integer != 0;
    const std::string word = to_lower(trim(node_.text));
    // -1 leaves it to the system, which sends none.
    if (option_.key == "tcp_keepalive" && word == "-1") return false;
    // To Salt any text is true, but open_mode needs the very value True.
    const bool to_salt = option_.key != "open_mode" && node_.truthy();
    const bool yes = is_one_of(word, "true yes y on 1");
    const bool no = is_one_of(word, "false no n off 0") || node_.is_empty();
    if (to_salt ? yes : no) return to_salt;
    // Salt's reading of a guard is always the safer one.
    const bool taken = option_.guard || yes == no ? to_salt : yes;
    findings_.warn(node_.origin, option_.key,
                   cat("Salt takes ", node_.describe(), " as written here for ",
                       to_salt ? "True" : "False", taken == to_salt ? ", and so does holdfast" : "",
                       "; write True or False, without quotes"));
    return taken;
  }

  // "30", "30s", "1.5 GiB"
  [[nodiscard]] std::optional<double> number_from_text() const {
    const std::string text = to_lower(trim(node_.text));
    const std::size_t end = text.find_last_of("0123456789.") + 1;
    const std::optional<double> number = parse_number(std::string_view(text).substr(0, end));
    const std::string_view suffix = trim(std::string_view(text).substr(end));
    if (!number || suffix.empty()) return number;
    if (const Duration unit = unit_of(option_.type); unit != 0s) {
      for (const auto& [spellings, factor] : kTimeSuffixes) {
        if (is_one_of(suffix, spellings)) return *number * factor / to_seconds(unit);
      }
    } else if (option_.type == Type::kBytes) {
      for (const auto& [spellings, factor] : kSizeSuffixes) {
        if (is_one_of(suffix, spellings)) return std::floor(*number * factor);
      }
    }
    return std::nullopt;
  }

  Value as_number() {
    const Duration unit = unit_of(option_.type);
    std::optional<double> number;
    if (node_.kind == Node::Kind::kInteger) number = static_cast<double>(node_.integer);
    if (node_.kind == Node::Kind::kFloat && std::isfinite(node_.real)) number = node_.real;
    if (node_.kind == Node::Kind::kText) number = number_from_text();
    // Salt sleeps for `retry_dns: True` as for 1, and takes any False for "never".
    if (node_.kind == Node::Kind::kBool && unit != 0s &&
        (is_false() || option_.key == "retry_dns")) {
      number = static_cast<double>(node_.integer);
    }
    const bool whole = number && *number == std::floor(*number);
    if (!number || (unit == 0s && !whole)) {
      return expected(option_.type == Type::kInteger
                          ? "a whole number"
                          : cat("a number of ", type_name(option_.type)));
    }
    const double most =
        std::min(option_.max,
                 unit == 0s ? kLargestInteger : to_seconds(kLongestDuration) / to_seconds(unit));
    if (*number < option_.min && option_.key == "keysize") {
      findings_.warn(node_.origin, option_.key,
                     cat("is too small; a new key has ", option_.min, " bits"));
      return {};
    }
    if (*number < option_.min) return expected(cat("at least ", option_.min));
    if (*number > most) return expected(cat("at most ", static_cast<std::int64_t>(most)));
    if (unit != 0s && *number > 0 && *number * to_seconds(unit) < 0.001) {
      return expected("at least a millisecond");
    }
    return whole ? Value(static_cast<std::int64_t>(*number)) : Value(*number);
  }

  Value as_octal() {
    std::string_view digits = trim(node_.text);
    if (digits.starts_with("0o")) digits.remove_prefix(2);
    const std::optional<std::int64_t> number = parse_digits(digits, 8);
    if (!number || static_cast<double>(*number) > option_.max) {
      return expected("octal digits such as 022");
    }
    return *number;
  }

  Value as_text() {
    if (!node_.is_scalar() || node_.kind == Node::Kind::kBinary) return expected("one value");
    if (node_.text.find('\0') != std::string::npos) return expected("text without a zero byte");
    if (option_.choices.empty()) return is_false() ? Value() : Value(node_.text);
    std::string word = to_lower(trim(node_.text));
    // Spellings that Salt's sample files and Python's logging once taught.
    if (option_.key == "master_type" && word == "standard") word = "str";
    if (option_.key.starts_with("log_level") && word == "warn") word = "warning";
    for (const std::string_view choice : split(option_.choices, " ")) {
      if (to_lower(choice) == word) return choice;
    }
    return expected(list_in_words(option_.choices));
  }

  Value as_texts() {
    if (!node_.truthy()) return Value::list();
    if (node_.kind == Node::Kind::kBool || (node_.kind == Node::Kind::kMap && option_.essential)) {
      return expected("a name or a list of names");
    }
    Value texts = Value::list();
    for (const Node& item : node_.members()) {
      if (item.kind == Node::Kind::kNull) continue;
      if (!item.is_scalar() || item.kind == Node::Kind::kBinary) {
        findings_.error(item.origin, option_.key,
                        "expected a name or a list of names, not " + item.describe());
        return {};
      }
      if (option_.guard && item.text.starts_with("sdb://")) {
        return refuse(kNoSdb);
      }
      texts.push(item.text);
    }
    return texts;
  }

  Value as_seconds_by_function() {
    Value::Map limits;
    add_seconds(node_.kind == Node::Kind::kMap ? "" : "*", node_, limits);
    std::ranges::stable_sort(limits, std::greater(), [](const auto& limit) {
      const std::string_view pattern = limit.first.text();
      return std::pair(pattern.find_first_of("*?[") == std::string_view::npos, pattern.size());
    });
    return limits;
  }

  // TOML reads `state.apply = 60`, without quotes, as a table in a table.
  void add_seconds(const std::string& pattern, const Node& node, Value::Map& limits) {
    const std::string prefix = pattern.empty() ? "" : pattern + '.';
    for (std::size_t i = 0; i < node.keys.size(); ++i) {
      add_seconds(prefix + node.keys[i].text, node.items[i], limits);
    }
    if (node.kind == Node::Kind::kMap) return;
    if (pattern.find_first_of(".*") == std::string::npos) {
      return findings_.error(node.origin, option_.key,
                             cat(quote(pattern), " is no function; for a whole module write \"",
                                 printable(pattern), ".*\""));
    }
    limits.emplace_back(pattern, coerce({option_.key, Type::kSeconds}, node, findings_));
  }

  const Option& option_;
  const Node& node_;
  Findings& findings_;
};

}  // namespace

Value coerce(const Option& option, const Node& node, Findings& findings) {
  return Coercion(option, node, findings).result();
}

Value default_value(const Option& option) {
  Findings findings;
  Value value = coerce(option, plain_scalar(std::string(option.fallback)), findings);
  HOLDFAST_CHECK(findings.errors().empty());
  return value;
}

Duration unit_of(Type type) {
  if (type == Type::kMilliseconds) return 1ms;
  if (type == Type::kSeconds) return 1s;
  return type == Type::kMinutes ? 1min : 0min;
}

std::string_view type_name(Type type) {
  switch (type) {
    case Type::kFlag:
      return "flag";
    case Type::kInteger:
      return "integer";
    case Type::kBytes:
      return "bytes";
    case Type::kOctal:
      return "octal";
    case Type::kMilliseconds:
      return "milliseconds";
    case Type::kSeconds:
      return "seconds";
    case Type::kMinutes:
      return "minutes";
    case Type::kText:
      return "text";
    case Type::kPath:
      return "path";
    case Type::kTextList:
      return "list";
    case Type::kSecondsByFunction:
      return "seconds, or a table of them";
    case Type::kMap:
      return "map";
    case Type::kAny:
      break;
  }
  return "mixed";
}

}  // namespace holdfast::config
