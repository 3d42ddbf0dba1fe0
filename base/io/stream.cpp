#include "base/io/stream.h"

#include <fcntl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include <array>
#include <deque>
#include <memory>

#include "base/io/block.h"

namespace holdfast::io {
namespace {

// Built on a poll handle, not on libuv's streams: those report some failures before the starting
// call returns, and hide the socket until it is connected.
struct StreamBlock : detail::BlockOf<StreamBlock, uv_poll_t> {
  StreamBlock(Loop& loop, UniqueFd descriptor, Stream::Callbacks handlers)
      : fd(std::move(descriptor)), callbacks(std::move(handlers)) {
    HOLDFAST_CHECK(uv_poll_init(loop.raw(), &uv, fd.get()) == 0);
  }

  void release() override {
    close();
    fd.reset();
    queue.clear();
  }

  void update_watch() {
    const bool reads = callbacks.on_data && !ended && !connecting;
    const bool writes = !broken && (connecting || early_error || !queue.empty() ||
                                    shutdown_wanted || flush_report_due);
    const int wanted = (reads ? UV_READABLE : 0) | (writes ? UV_WRITABLE : 0);
    if (wanted != std::exchange(watched, wanted)) uv_poll_start(&uv, wanted, &ready);
  }

  static void ready(uv_poll_t* poll, int status, int events) {
    StreamBlock& self = of(poll);
    if (status < 0) {
      // libuv has stopped the watch; the calls below learn the cause.
      self.watched = 0;
      events = UV_READABLE | UV_WRITABLE;
    }
    if (self.connecting) self.finish_connecting();
    // Reading comes first, so that a peer's last words are heard even if our write has failed.
    if (self.usable() && ((events & UV_READABLE) != 0 || self.early_error)) self.read_some();
    if (self.usable() && self.early_error) self.end(self.early_error);
    if (self.usable() && (events & UV_WRITABLE) != 0) self.flush();
    if (!self.released) self.update_watch();
  }

  [[nodiscard]] bool usable() const { return !released && !broken; }

  void finish_connecting() {
    int code = 0;
    socklen_t size = sizeof code;
    getsockopt(fd.get(), SOL_SOCKET, SO_ERROR, &code, &size);
    connecting = false;
    if (early_error) return end(early_error);
    if (code != 0) return end(system_error(code, ""));
    if (callbacks.on_connected) callbacks.on_connected();
  }

  void read_some() {
    // Bounded, so that one busy peer cannot starve the others.
    constexpr int kReadsPerTurn = 16;
    // On the stack, the guard against stack clashes would touch each of its pages.
    const auto buffer = std::make_unique_for_overwrite<std::array<char, 65536>>();
    for (int i = 0; i < kReadsPerTurn && callbacks.on_data && !ended && !released; ++i) {
      const ssize_t got = read(fd.get(), buffer->data(), buffer->size());
      if (got == 0) return end(early_error);
      if (got < 0) {
        if (errno != EAGAIN && errno != EINTR) end(system_error(errno, ""));
        return;
      }
      callbacks.on_data({buffer->data(), static_cast<size_t>(got)});
      if (static_cast<size_t>(got) < buffer->size()) return;
    }
  }

  void write_queue() {
    while (!queue.empty() && !early_error) {
      Write& front = queue.front();
      if (piece.empty()) {
        piece = front.source.take_piece();
        queued -= piece.size();
        if (front.encode) piece = front.encode(piece);
        queued += piece.size();
      }
      const ssize_t count = ::write(fd.get(), piece.data() + offset, piece.size() - offset);
      if (count < 0) {
        if (errno != EAGAIN && errno != EINTR) early_error = system_error(errno, "");
        return;
      }
      queued -= static_cast<size_t>(count);
      sent += static_cast<size_t>(count);
      offset += static_cast<size_t>(count);
      if (offset < piece.size()) return;
      std::string().swap(piece);
      offset = 0;
      if (front.source.empty()) queue.pop_front();
    }
  }

  void flush() {
    write_queue();
    if (!queue.empty()) return;
    if (std::exchange(shutdown_wanted, false)) ::shutdown(fd.get(), SHUT_WR);
    if (std::exchange(flush_report_due, false)) callbacks.on_flushed();
  }

  void end(const std::optional<Error>& error) {
    broken = error.has_value();
    if (!std::exchange(ended, true) && callbacks.on_end) callbacks.on_end(error);
  }

  UniqueFd fd;
  Stream::Callbacks callbacks;
  struct Write {
    Source source;
    Stream::Encode encode;
  };
  std::deque<Write> queue;
  std::string piece;  // of the front of the queue
  size_t offset = 0;  // into that
  size_t queued = 0;
  uint64_t sent = 0;
  std::optional<Error> early_error;  // met inside a call, and reported on the next turn
  int watched = 0;
  bool connecting = false;
  bool shutdown_wanted = false;
  bool flush_report_due = false;
  bool ended = false;
  bool broken = false;
};

// sun_path holds 107 bytes, so a longer path is reached through its directory's descriptor.
Result<UniqueFd> attach_unix(const std::string& path,
                             int (*attach)(int, const sockaddr*, socklen_t),
                             std::string_view failure) {
  sockaddr_un address{.sun_family = AF_UNIX};
  std::string short_path = path;
  UniqueFd directory;
  if (path.size() >= sizeof address.sun_path) {
    directory.reset(open(parent_directory(path).c_str(), O_PATH | O_DIRECTORY | O_CLOEXEC));
    if (!directory) return fail_errno(failure, path);
    short_path = cat("/proc/self/fd/", directory.get(), '/', path.substr(path.rfind('/') + 1));
  }
  if (short_path.size() >= sizeof address.sun_path) return fail(failure, path, ": name too long");
  short_path.copy(address.sun_path, short_path.size());
  UniqueFd fd(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0));
  if (!fd || attach(fd.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0) {
    return fail_errno(failure, path);
  }
  return fd;
}

}  // namespace

Stream::Stream(Loop& loop, UniqueFd fd, Callbacks callbacks)
    : block_(new StreamBlock(loop, std::move(fd), std::move(callbacks))) {
  StreamBlock::in(block_).update_watch();
}

Stream Stream::connect(Loop& loop, UniqueFd socket, const Endpoint& peer, Callbacks callbacks) {
  Stream stream(detail::BlockPtr(new StreamBlock(loop, std::move(socket), std::move(callbacks))));
  StreamBlock& block = StreamBlock::in(stream.block_);
  const sockaddr_storage address = peer.to_sockaddr();
  if (::connect(block.fd.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0 &&
      errno != EINPROGRESS) {
    block.early_error = system_error(errno, "");
  }
  block.connecting = true;
  block.update_watch();
  return stream;
}

void Stream::write(Source source, Encode encode) {
  StreamBlock& block = StreamBlock::in(block_);
  if (block.broken) return;
  const bool idle = block.queue.empty() && !block.connecting;
  block.queued += source.size();
  block.queue.push_back({std::move(source), std::move(encode)});
  block.flush_report_due = static_cast<bool>(block.callbacks.on_flushed);
  if (idle) block.write_queue();
  block.update_watch();
}

void Stream::shutdown() {
  StreamBlock& block = StreamBlock::in(block_);
  block.shutdown_wanted = true;
  block.update_watch();
}

size_t Stream::queued_bytes() const { return StreamBlock::in(block_).queued; }

uint64_t Stream::sent_bytes() const { return StreamBlock::in(block_).sent; }

int Stream::fd() const { return StreamBlock::in(block_).fd.get(); }

Listener::Listener(Loop& loop, UniqueFd socket, std::function<void(UniqueFd)> on_accept)
    : socket_(std::move(socket)),
      on_accept_(std::move(on_accept)),
      poll_(loop, socket_.get(), [this](bool, bool) { accept_one(); }),
      pause_(loop, [this] { poll_.watch(true, false); }) {
  poll_.watch(true, false);
}

void Listener::accept_one() {
  UniqueFd client(accept4(socket_.get(), nullptr, nullptr, SOCK_CLOEXEC));
  if (client) {
    // A copy, because the callback may destroy this listener.
    const auto on_accept = on_accept_;
    on_accept(std::move(client));
  } else if (errno != EAGAIN && errno != EINTR && errno != ECONNABORTED) {
    // Out of descriptors, most likely; the socket stays readable and would spin the loop.
    poll_.watch(false, false);
    pause_.start(100ms);
  }
}

Result<UniqueFd> listen_unix(const std::string& path, mode_t mode) {
  struct stat status {};
  if (lstat(path.c_str(), &status) == 0 && S_ISSOCK(status.st_mode)) unlink(path.c_str());
  auto fd = attach_unix(path, &::bind, "cannot listen on ");
  // Nobody can connect before listen(), so the mode is never too wide.
  if (fd && (chmod(path.c_str(), mode) != 0 || listen(fd->get(), SOMAXCONN) != 0)) {
    return fail_errno("cannot listen on ", path);
  }
  return fd;
}

Result<UniqueFd> listen_privately(const std::string& path) {
  if (const auto made = make_directories(parent_directory(path), 0700); !made) return pass_on(made);
  return listen_unix(path, 0600);
}

Result<UniqueFd> connect_unix(const std::string& path) {
  return attach_unix(path, &::connect, "cannot connect to ");
}

bool peer_is_trusted(int fd) {
  ucred peer{};
  socklen_t size = sizeof peer;
  return getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0 &&
         (peer.uid == 0 || peer.uid == geteuid());
}

}  // namespace holdfast::io
