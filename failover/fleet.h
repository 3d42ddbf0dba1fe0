#pragma once

#include <cstdint>

namespace holdfast::failover {

// What a master's extension has told of it. Zero is unknown.
struct Fleet {
  uint64_t size = 0;     // accepted keys
  uint64_t workers = 0;  // worker_threads

  bool operator==(const Fleet&) const = default;
};

}  // namespace holdfast::failover
