// What Salt's wire and config can hold. JSON cannot stand in for it: map keys may be of any kind,
// their order matters, and bytes differ from text.
#pragma once

#include <concepts>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

namespace holdfast {

class Value {
 public:
  using List = std::vector<Value>;
  using Map = std::vector<std::pair<Value, Value>>;
  struct Bytes {
    std::string data;
    bool operator==(const Bytes&) const = default;
  };
  struct Extension {
    int8_t type = 0;
    std::string data;
    bool operator==(const Extension&) const = default;
  };
  class Large;  // See large_value.h.
  // In the order of the alternatives below. kHugeInteger holds only what int64_t cannot.
  enum class Kind {
    kNil,
    kBool,
    kInteger,
    kHugeInteger,
    kReal,
    kText,
    kBytes,
    kList,
    kMap,
    kExtension
  };

  Value();
  template <std::same_as<bool> Bool>
  Value(Bool flag) : Value() {
    set_bool(flag);
  }
  template <std::signed_integral Integer>
  Value(Integer number) : Value() {
    set_signed(number);
  }
  template <std::unsigned_integral Integer>
  requires(!std::same_as<Integer, bool>) Value(Integer number) : Value() { set_unsigned(number); }
  Value(double number);
  Value(const char* text);
  Value(std::string_view text);
  Value(std::string text);
  Value(Bytes bytes);
  Value(List items);
  Value(Map entries);
  Value(Extension extension);
  explicit Value(std::shared_ptr<const Large> large);

  // Out of line, so that the variant's code is compiled once and not in every user.
  Value(const Value& other);
  Value(Value&& other) noexcept;
  Value& operator=(const Value& other);
  Value& operator=(Value&& other) noexcept;
  ~Value();

  // Value::map({{"cmd", "_return"}, {"retcode", 0}}). Braces copy: add large values with set().
  static Value map(Map entries = {});
  static Value list(List items = {});
  static Value bytes(std::string data);

  [[nodiscard]] Kind kind() const;
  [[nodiscard]] bool is_nil() const { return data_.index() == 0; }
  // Text or bytes: masters write either for the other.
  [[nodiscard]] bool is_string() const;
  [[nodiscard]] bool is_list() const { return kind() == Kind::kList; }
  [[nodiscard]] bool is_map() const { return kind() == Kind::kMap; }
  // As Python's bool().
  [[nodiscard]] bool truthy() const;

  // Each is empty when the value is of another kind, so a peer's mistake is never a crash.
  [[nodiscard]] std::optional<bool> as_bool() const;
  [[nodiscard]] std::optional<int64_t> as_int() const;
  [[nodiscard]] std::optional<uint64_t> as_uint() const;
  // Any number.
  [[nodiscard]] std::optional<double> as_double() const;
  // These, items() and entries() unpack one level of a large value. Look-ups and text() do not.
  [[nodiscard]] const std::string* as_string() const;
  [[nodiscard]] std::string* as_string();
  [[nodiscard]] const List* as_list() const;
  [[nodiscard]] List* as_list();
  [[nodiscard]] const Map* as_map() const;
  [[nodiscard]] Map* as_map();
  [[nodiscard]] const Extension* as_extension() const;
  [[nodiscard]] const Large* as_large() const;

  // The text or bytes, the items, the entries; empty for any other kind.
  [[nodiscard]] std::string_view text() const;
  [[nodiscard]] const List& items() const;
  [[nodiscard]] const Map& entries() const;
  // Leaves nil. It copies a large text only if another value shares its bytes.
  [[nodiscard]] std::string take_text();

  // Null if this is no map or lacks the key. Of equal keys the last counts, as in Python.
  [[nodiscard]] const Value* find(std::string_view key) const;
  [[nodiscard]] Value* find(std::string_view key);
  // Nil if absent, so that look-ups chain: load["data"]["id"].text().
  [[nodiscard]] const Value& operator[](std::string_view key) const;
  // Replaces or appends. This must be a map, or nil, which becomes one.
  void set(std::string_view key, Value value);
  // Removes the key and gives its value; nil if absent.
  Value take(std::string_view key);
  // This must be a list, or nil, which becomes one.
  void push(Value item);

  // Of the same kind and content, maps in the same order.
  bool operator==(const Value& other) const;

  // For messages and failed tests: one printable line that looks like JSON.
  [[nodiscard]] std::string describe(size_t max_bytes = 200) const;

 private:
  void set_bool(bool flag);
  void set_signed(int64_t number);
  void set_unsigned(uint64_t number);
  [[nodiscard]] const Value& plain() const;
  Value& make_plain();

  std::variant<std::monostate, bool, int64_t, uint64_t, double, std::string, Bytes, List, Map,
               Extension, std::shared_ptr<const Large>>
      data_;
};

}  // namespace holdfast
