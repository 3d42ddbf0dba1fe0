#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "base/address.h"
#include "base/file.h"
#include "base/io/loop.h"
#include "base/io/watchers.h"
#include "base/pieces.h"
#include "base/result.h"

namespace holdfast::io {

// A TCP socket, Unix socket or pipe. The process must ignore SIGPIPE.
class Stream {
 public:
  struct Callbacks {
    // The bytes are valid during the call. Without this callback nothing is read.
    std::function<void(std::string_view bytes)> on_data;
    // Comes once, and last. The error is empty at an orderly end of input, after which writes
    // still go out.
    std::function<void(const std::optional<Error>& error)> on_end;
    // Optional: all that was written has gone to the kernel.
    std::function<void()> on_flushed;
    // Optional: for connect().
    std::function<void()> on_connected;
  };

  // Takes over a connected socket or one end of a pipe.
  Stream(Loop& loop, UniqueFd fd, Callbacks callbacks);
  // Connects a TCP socket that the caller has made, and perhaps bound and tuned. It has no time
  // limit. Every failure goes to on_end. Writes may start at once.
  [[nodiscard]] static Stream connect(Loop& loop, UniqueFd socket, const Endpoint& peer,
                                      Callbacks callbacks);

  // Destroying the stream drops what is still queued: wait for on_flushed if that matters.
  void write(std::string bytes) { write(Source(std::move(bytes))); }
  // Each piece is taken when the kernel has room for it, and goes as `encode` gives it back.
  // That may be called from inside this call, also for an empty source, and must not end the
  // stream.
  using Encode = std::function<std::string(std::string_view piece)>;
  void write(Source source, Encode encode = {});
  // Sends end of input after what is queued; reading goes on.
  void shutdown();
  // Bytes written that the kernel has not taken yet.
  [[nodiscard]] size_t queued_bytes() const;
  // And those that it has.
  [[nodiscard]] uint64_t sent_bytes() const;
  [[nodiscard]] int fd() const;

 private:
  explicit Stream(detail::BlockPtr block) : block_(std::move(block)) {}

  detail::BlockPtr block_;
};

// Accepts connections on a socket that is already listening.
class Listener {
 public:
  Listener(Loop& loop, UniqueFd socket, std::function<void(UniqueFd)> on_accept);
  Listener(const Listener&) = delete;
  Listener& operator=(const Listener&) = delete;

 private:
  void accept_one();

  UniqueFd socket_;
  std::function<void(UniqueFd)> on_accept_;
  Poll poll_;
  Timer pause_;
};

// Both take paths of any length. Listening replaces a socket that is in the way.
[[nodiscard]] Result<UniqueFd> listen_unix(const std::string& path, mode_t mode);
[[nodiscard]] Result<UniqueFd> connect_unix(const std::string& path);
// For our own user alone: mode 0600, in a directory that is made with 0700 if it is missing.
[[nodiscard]] Result<UniqueFd> listen_privately(const std::string& path);
// Whether the other end of a Unix socket is root or our own user.
[[nodiscard]] bool peer_is_trusted(int fd);

}  // namespace holdfast::io
