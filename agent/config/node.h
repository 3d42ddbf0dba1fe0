// A parsed YAML or TOML document in which every value knows its line and its spelling.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "agent/config/config.h"
#include "base/value.h"

namespace holdfast::config {

inline constexpr std::size_t kMaxDepth = 48;
// Of all files together, with aliases expanded: a few lines of those can ask for gigabytes.
inline constexpr std::size_t kMaxTreeBytes = std::size_t{64} << 20U;

struct Node {
  enum class Kind { kNull, kBool, kInteger, kFloat, kText, kBinary, kList, kMap };

  Kind kind = Kind::kNull;
  Origin origin;             // A map's value has the line of its key.
  std::string text;          // Of any scalar, as written.
  std::int64_t integer = 0;  // Of kInteger and kBool.
  double real = 0;
  std::vector<Node> keys;   // Of a map, one for each item.
  std::vector<Node> items;  // Of a list or a map.

  static Node empty_map(Origin origin = {});

  [[nodiscard]] bool is_scalar() const { return kind != Kind::kList && kind != Kind::kMap; }
  // Nothing, '', [] or {}.
  [[nodiscard]] bool is_empty() const {
    return kind == Kind::kNull || (text.empty() && items.empty());
  }
  // As Python has it.
  [[nodiscard]] bool truthy() const { return to_value().truthy(); }
  [[nodiscard]] const Node* find(std::string_view key) const;

  // What a loop in Python would go over: a list's items or a map's keys. A scalar is its only one.
  [[nodiscard]] std::vector<Node> members() const;

  // Equal for two nodes exactly when their values are equal.
  [[nodiscard]] std::string identity() const;

  // For messages: "a list", "'abc'".
  [[nodiscard]] std::string describe() const;

  [[nodiscard]] Value to_value() const;
  // About what it takes in memory, with all below it.
  [[nodiscard]] std::size_t tree_bytes() const;
};

// Each key of `later` takes the place of that in `map`.
void replace_keys(Node& map, Node later);

// As Salt combines the files of one include: maps are merged and lists are extended.
void merge_keys(Node& map, Node later);

}  // namespace holdfast::config
