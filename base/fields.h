// Lets a struct name its members, so that both ends of a private protocol read and write it alike.
#pragma once

#include <algorithm>
#include <string_view>
#include <tuple>

#define HOLDFAST_FIELDS(name, ...)                              \
  static constexpr std::string_view kName = #name;              \
  static constexpr std::string_view kFieldNames = #__VA_ARGS__; \
  auto fields() { return std::tie(__VA_ARGS__); }

namespace holdfast {

template <typename T>
concept HasFields = requires {
  T::kFieldNames;
};

// Calls visit(name, member) for each.
template <HasFields Struct, typename Visit>
void each_field(Struct& from, const Visit& visit) {
  std::string_view names = Struct::kFieldNames;
  [[maybe_unused]] const auto next_name = [&names] {
    const std::string_view name = names.substr(0, names.find(','));
    names.remove_prefix(std::min(names.size(), name.size() + 2));
    return name;
  };
  std::apply([&](auto&... member) { (visit(next_name(), member), ...); }, from.fields());
}

}  // namespace holdfast
