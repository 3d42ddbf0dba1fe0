#include "agent/config/node.h"

#include <bit>
#include <unordered_map>
#include <unordered_set>
#include <utility>

#include "agent/config/findings.h"

namespace holdfast::config {
namespace {

// Where the nodes of `all` are, by identity, less the texts that `wanted` lacks. Leaving those out
// keeps it cheap to merge each of many small files into the sum of those before it.
std::unordered_map<std::string, std::size_t> places_in(const std::vector<Node>& all,
                                                       const std::vector<Node>& wanted) {
  std::unordered_set<std::string_view> texts;
  for (const Node& node : wanted) texts.insert(node.text);
  std::unordered_map<std::string, std::size_t> places;
  for (std::size_t i = 0; i < all.size(); ++i) {
    if (all[i].kind != Node::Kind::kText || texts.contains(all[i].text))
      places.emplace(all[i].identity(), i);
  }
  return places;
}

void extend_list(Node& list, Node later) {
  const auto known = places_in(list.items, later.items);
  for (Node& item : later.items) {
    if (!known.contains(item.identity())) list.items.push_back(std::move(item));
  }
}

void replace_item(const Node& /*key*/, Node& item, Node later) { item = std::move(later); }

void combine_maps(Node& map, Node later, void (*combine)(const Node& key, Node& item, Node later)) {
  const auto places = places_in(map.keys, later.keys);
  for (std::size_t i = 0; i < later.keys.size(); ++i) {
    if (const auto place = places.find(later.keys[i].identity()); place != places.end()) {
      combine(later.keys[i], map.items[place->second], std::move(later.items[i]));
    } else {
      map.keys.push_back(std::move(later.keys[i]));
      map.items.push_back(std::move(later.items[i]));
    }
  }
}

void merge_item(const Node& /*key*/, Node& item, Node later) {
  if (item.kind != later.kind || item.is_scalar()) {
    item = std::move(later);
    return;
  }
  item.origin = later.origin;
  if (item.kind == Node::Kind::kMap) {
    combine_maps(item, std::move(later), merge_item);
  } else {
    extend_list(item, std::move(later));
  }
}

// A scheduled job is replaced whole: half of one and half of another would run neither.
void merge_option(const Node& key, Node& item, Node later) {
  if (key.text == "schedule" && item.kind == Node::Kind::kMap && later.kind == Node::Kind::kMap) {
    replace_keys(item, std::move(later));
  } else {
    merge_item(key, item, std::move(later));
  }
}

}  // namespace

Node Node::empty_map(Origin origin) {
  Node map;
  map.kind = Kind::kMap;
  map.origin = std::move(origin);
  return map;
}

const Node* Node::find(std::string_view key) const {
  for (std::size_t i = 0; i < keys.size(); ++i) {
    if (keys[i].text == key) return &items[i];
  }
  return nullptr;
}

std::vector<Node> Node::members() const {
  if (is_scalar()) return {*this};
  return kind == Kind::kMap ? keys : items;
}

std::string Node::identity() const {
  std::string content;
  if (kind == Kind::kBool || kind == Kind::kInteger) content = std::to_string(integer);
  if (kind == Kind::kFloat) content = std::to_string(std::bit_cast<std::uint64_t>(real));
  if (kind == Kind::kText || kind == Kind::kBinary) content = text;
  for (const Node& key : keys) content += key.identity();
  for (const Node& item : items) content += item.identity();
  return std::to_string(static_cast<int>(kind)) + std::to_string(content.size()) + ":" + content;
}

std::string Node::describe() const {
  if (kind == Kind::kList) return "a list";
  if (kind == Kind::kMap) return "a map";
  if (kind == Kind::kBinary) return "binary data";
  return kind == Kind::kNull ? "nothing" : quote(text);
}

Value Node::to_value() const {
  switch (kind) {
    case Kind::kNull:
      return {};
    case Kind::kBool:
      return integer != 0;
    case Kind::kInteger:
      return integer;
    case Kind::kFloat:
      return real;
    case Kind::kText:
      return text;
    case Kind::kBinary:
      return Value::bytes(text);
    case Kind::kList: {
      Value list = Value::list();
      for (const Node& item : items) list.push(item.to_value());
      return list;
    }
    case Kind::kMap:
      break;
  }
  Value::Map entries;
  for (std::size_t i = 0; i < keys.size(); ++i) {
    entries.emplace_back(keys[i].to_value(), items[i].to_value());
  }
  return entries;
}

std::size_t Node::tree_bytes() const {
  std::size_t bytes = sizeof(Node) + origin.file.size() + text.size();
  for (const Node& key : keys) bytes += key.tree_bytes();
  for (const Node& item : items) bytes += item.tree_bytes();
  return bytes;
}

void replace_keys(Node& map, Node later) { combine_maps(map, std::move(later), replace_item); }

void merge_keys(Node& map, Node later) { combine_maps(map, std::move(later), merge_option); }

}  // namespace holdfast::config
