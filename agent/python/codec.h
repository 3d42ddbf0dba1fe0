// Turns the structs of protocol.h into maps, each with its name as `type`, and back. A field that
// is missing or of the wrong kind is an error that names it; one that is not known is passed over.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "base/fields.h"
#include "base/result.h"
#include "base/value.h"

namespace holdfast::python {

// Each has `static Value write(T)`, and `static bool read(Value, T&, std::string& field)`, which on
// a failure adds to `field` the way to it.
template <typename T>
struct Codec {
  static Value write(T plain) { return plain; }
  static bool read(Value from, T& to, std::string& /*field*/) {
    if constexpr (std::same_as<T, Value>) {
      to = std::move(from);
      return true;
    } else if constexpr (std::same_as<T, std::string>) {
      const bool fits = from.is_string();
      to = from.take_text();
      return fits;
    } else if constexpr (std::same_as<T, bool>) {
      to = from.truthy();
      return from.as_bool().has_value();
    } else if constexpr (std::same_as<T, double>) {
      to = from.as_double().value_or(0);
      return from.as_double().has_value();
    } else {
      to = static_cast<T>(from.as_int().value_or(0));
      return from.as_int() == to;
    }
  }
};

// By the words that `words_of` gives for it.
template <typename T>
requires std::is_enum_v<T>
struct Codec<T> {
  static Value write(T from) { return words_of(from).at(static_cast<size_t>(from)); }
  static bool read(const Value& from, T& to, std::string& /*field*/) {
    const auto words = words_of(T());
    const auto word = std::ranges::find(words, from.text());
    if (word != words.end()) to = static_cast<T>(word - words.begin());
    return word != words.end() && from.is_string();
  }
};

template <typename T>
struct Codec<std::optional<T>> {
  static Value write(std::optional<T> from) {
    return from ? Codec<T>::write(std::move(*from)) : Value();
  }
  static bool read(Value from, std::optional<T>& to, std::string& field) {
    return from.is_nil() || Codec<T>::read(std::move(from), to.emplace(), field);
  }
};

template <typename T>
struct Codec<std::vector<T>> {
  static Value write(std::vector<T> from) {
    Value list = Value::list();
    for (T& item : from) list.push(Codec<T>::write(std::move(item)));
    return list;
  }
  static bool read(const Value& from, std::vector<T>& to, std::string& field) {
    return from.is_list() && std::ranges::all_of(from.items(), [&to, &field](const Value& item) {
             return Codec<T>::read(item, to.emplace_back(), field);
           });
  }
};

template <typename T>
struct Codec<std::map<std::string, T>> {
  static Value write(std::map<std::string, T> from) {
    Value map = Value::map();
    for (auto& [name, item] : from) map.set(name, Codec<T>::write(std::move(item)));
    return map;
  }
  static bool read(const Value& from, std::map<std::string, T>& to, std::string& field) {
    return from.is_map() && std::ranges::all_of(from.entries(), [&to, &field](const auto& entry) {
             return Codec<T>::read(entry.second, to[std::string(entry.first.text())], field);
           });
  }
};

template <HasFields T>
struct Codec<T> {
  static Value write(T from) {
    Value map;
    map.set("type", T::kName);
    each_field(from, [&map]<typename Member>(std::string_view name, Member& member) {
      map.set(name, Codec<Member>::write(std::move(member)));
    });
    return map;
  }
  static bool read(Value from, T& to, std::string& field) {
    bool fits = from.is_map();
    each_field(to, [&]<typename Member>(std::string_view name, Member& member) {
      if (!fits) return;
      fits = from.find(name) != nullptr && Codec<Member>::read(from.take(name), member, field);
      if (!fits) field.insert(0, name).insert(0, ".");
    });
    return fits;
  }
};

template <HasFields... Ts>
struct Codec<std::variant<Ts...>> {
  static Value write(std::variant<Ts...> from) {
    return std::visit([]<typename T>(T& one) { return Codec<T>::write(std::move(one)); }, from);
  }
  static bool read(Value from, std::variant<Ts...>& to, std::string& field) {
    const std::string type(from["type"].text());
    return ((type == Ts::kName &&
             Codec<Ts>::read(std::exchange(from, {}), to.template emplace<Ts>(), field)) ||
            ...);
  }
};

template <typename T>
[[nodiscard]] Value encode(T message) {
  return Codec<T>::write(std::move(message));
}

template <typename T>
[[nodiscard]] Result<T> decode(Value message) {
  const std::string type = printable(message["type"].text());
  T decoded;
  std::string field;
  if (Codec<T>::read(std::move(message), decoded, field)) return decoded;
  return fail(type.empty() ? "message" : type, field, " is missing or not understood");
}

}  // namespace holdfast::python
