// For unit tests: the client's end of one of the daemon's Unix sockets.
#pragma once

#include <csignal>
#include <string>

#include "base/io/stream.h"

namespace holdfast::io {

class TestPeer {
 public:
  TestPeer(Loop& loop, const std::string& path)
      : stream_(loop, connect_unix(path).value(),
                {.on_data = [this](std::string_view bytes) { received_ += bytes; },
                 .on_end = [this](const auto&) { ended_ = true; }}) {
    HOLDFAST_CHECK(signal(SIGPIPE, SIG_IGN) != SIG_ERR);
  }

  void write(std::string bytes) { stream_.write(std::move(bytes)); }
  [[nodiscard]] const std::string& received() const { return received_; }
  [[nodiscard]] bool ended() const { return ended_; }

 private:
  std::string received_;
  bool ended_ = false;
  Stream stream_;
};

}  // namespace holdfast::io
