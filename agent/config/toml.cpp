#include "agent/config/toml.h"

#include <toml++/toml.h>

#include <algorithm>
#include <sstream>

#include "agent/config/text_file.h"
#include "base/text.h"

namespace holdfast::config {
namespace {

Origin origin_of(const toml::source_region& source, const std::string& file) {
  return {file, static_cast<int>(source.begin.line)};
}

template <typename T>
std::string spelling_of(const toml::value<T>& value) {
  std::ostringstream text;
  if constexpr (toml::is_integer<T> || toml::is_floating_point<T>) {
    text << value;  // Keeps 0o022 octal.
  } else {
    text << std::boolalpha << value.get();
  }
  return text.str();
}

Node from_toml(const toml::node& source, const std::string& file, std::size_t depth) {
  if (depth > kMaxDepth) {
    throw toml::parse_error(("nests deeper than " + std::to_string(kMaxDepth)).c_str(),
                            source.source());
  }
  Node node;
  node.origin = origin_of(source.source(), file);
  source.visit([&]<typename T>(const T& item) {
    if constexpr (toml::is_table<T>) {
      node.kind = Node::Kind::kMap;
      for (const auto& [name, value] : item) {
        Node& key = node.keys.emplace_back();
        key.kind = Node::Kind::kText;
        key.text = name.str();
        node.items.push_back(from_toml(value, file, depth + 1));
        node.items.back().origin = key.origin = origin_of(name.source(), file);
      }
    } else if constexpr (toml::is_array<T>) {
      node.kind = Node::Kind::kList;
      for (const toml::node& value : item) node.items.push_back(from_toml(value, file, depth + 1));
    } else {
      node.kind = Node::Kind::kText;
      node.text = spelling_of(item);
      if constexpr (toml::is_floating_point<T>) {
        node.kind = Node::Kind::kFloat;
        node.real = item.get();
      } else if constexpr (toml::is_integer<T> || toml::is_boolean<T>) {
        node.kind = toml::is_boolean<T> ? Node::Kind::kBool : Node::Kind::kInteger;
        node.integer = static_cast<std::int64_t>(item.get());
      }
    }
  });
  return node;
}

// toml++ limits the nesting of values but not of dotted keys, and frees its tables recursively.
std::optional<int> line_with_endless_key(std::string_view text) {
  constexpr std::ptrdiff_t kMaxDots = 1000;
  int number = 0;
  for (const std::string_view line : split(text, "\n")) {
    ++number;
    for (const std::string_view piece : split(line, ",=")) {
      if (std::ranges::count(piece, '.') > kMaxDots) return number;
    }
  }
  return std::nullopt;
}

// Many of toml++'s messages quote the text that it stumbled on, which may be a password.
std::string cause_of(const toml::parse_error& error) {
  const std::string_view message = error.description();
  const auto says = [message](std::string_view words) {
    return message.find(words) != std::string_view::npos;
  };
  if (says("' is not representable") || says("be interpreted as") || says("trying to interpret"))
    return "the number is too large";
  if (says("escape sequence") || says("unicode scalar sequence"))
    return "text with a backslash needs single quotes, not double ones";
  return std::string(message.substr(0, message.find(", saw ")));
}

void report_toml_error(const toml::parse_error& error, std::string_view text,
                       const std::string& file, Findings& findings) {
  const Origin origin = origin_of(error.source(), file);
  const std::vector<std::string_view> lines = split(text, "\n");
  const auto index = static_cast<std::size_t>(origin.line) - 1;
  const std::string_view line = index < lines.size() ? lines[index] : "";
  const std::size_t sign = line.find_first_of("=:");
  std::string_view key = sign == std::string_view::npos ? "" : trim(line.substr(0, sign));
  if (key.find_first_of(" \t\"'#") != std::string_view::npos) key = {};

  std::string cause = cause_of(error);
  if (!pasting_hint(line).empty()) {
    cause = pasting_hint(line);
  } else if (!key.empty() && line[sign] == ':') {
    cause += "; TOML writes `option = value`";
  } else if (!key.empty() && cause.find("redefine") == std::string::npos &&
             cause.find("backslash") == std::string::npos) {
    cause += "; in TOML, text goes in straight quotes, and true and false are lower case";
  }
  findings.error(origin, key, cause);
}

}  // namespace

std::optional<Node> parse_toml(const std::string& text, const std::string& file,
                               Findings& findings) {
  if (const auto line = line_with_endless_key(text)) {
    findings.error({file, *line}, "", "nests deeper than " + std::to_string(kMaxDepth));
    return std::nullopt;
  }
  try {
    return from_toml(toml::parse(text), file, 0);
  } catch (const toml::parse_error& error) {
    report_toml_error(error, text, file, findings);
    return std::nullopt;
  }
}

}  // namespace holdfast::config
