// The IP bytes of all connections to one master, open or closed, from the kernel's own counters.
// Counting costs nothing until a socket closes or the total is asked for.
#pragma once

#include <cstdint>
#include <vector>

#include "base/address.h"

namespace holdfast::link {

class ByteCount {
 public:
  struct Total {
    uint64_t sent = 0;
    uint64_t received = 0;
  };

  void add(int fd, Family family) { open_.push_back({fd, family}); }
  // Call it just before the socket is closed.
  void remove(int fd);
  [[nodiscard]] Total total() const;

 private:
  struct Socket {
    int fd;
    Family family;
  };

  static void count(Socket socket, bool closing, Total& total);

  std::vector<Socket> open_;
  Total closed_;
};

}  // namespace holdfast::link
