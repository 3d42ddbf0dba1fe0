#include "agent/wire/request_size.h"

#include <algorithm>

#include "agent/wire/msgpack.h"

namespace holdfast::wire {
namespace {

// A number, or the header of anything else, takes from 1 to 9 bytes.
constexpr size_t kUsualHeader = 3;
// No limit is within three times this.
constexpr size_t kExactAbove = size_t{1} << 20U;

void add_to_size(RequestSize& size, const Value& value) {
  size.bytes += kUsualHeader + value.text().size();
  size.most_items = std::max({size.most_items, value.items().size(), value.entries().size()});
  for (const Value& item : value.items()) add_to_size(size, item);
  for (const auto& [key, item] : value.entries()) {
    add_to_size(size, key);
    add_to_size(size, item);
  }
}

}  // namespace

RequestSize request_size(const Value& load) {
  RequestSize size;
  add_to_size(size, load);
  if (size.bytes > kExactAbove) size.bytes = pack(load).size();
  return size;
}

}  // namespace holdfast::wire
