// holdfast-salt-job: runs one shell command for the daemon and leaves its result in a file, so that
// the job outlives the daemon. It is a program of its own, linked to the C library alone, because
// it starts once for every command. Its name has "salt" in it because Salt takes a job whose
// command line lacks that word for dead. See order.h for how it is called.

#include <dirent.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <cstdio>
#include <msgpack.hpp>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>

#include "agent/jobs/native/runner/order.h"
#include "agent/jobs/native/runner/shell.h"
#include "base/system_calls.h"

namespace holdfast::jobs {
namespace {

// With a full disk and no daemon, the result exists only here. It is offered to the disk this long.
constexpr unsigned kRetrySeconds = 2;
constexpr unsigned kRetries = 24 * 3600 / kRetrySeconds;

using Packer = msgpack::packer<msgpack::sbuffer>;

const msgpack::object& field(const msgpack::object& map, std::string_view name) {
  if (map.type == msgpack::type::MAP) {
    for (const msgpack::object_kv& entry : map.via.map) {
      if (entry.key.as<std::string_view>() == name) return entry.val;
    }
  }
  throw std::runtime_error("the order has no " + std::string(name));
}

using PackedOrder = Order<msgpack::object>;

PackedOrder order_from(const msgpack::object& map) {
  if (field(map, "version").as<int>() != kOrderVersion) {
    throw std::runtime_error("the order is from another release of holdfast; restart the daemon");
  }
  PackedOrder order;
  each_field(order, [&map]<typename Member>(std::string_view name, Member& member) {
    member = field(map, name).as<Member>();
  });
  return order;
}

// Opens a map with the entries of `map`, and room for `more`.
void pack_extended(Packer& packer, const msgpack::object& map, uint32_t more) {
  if (map.type != msgpack::type::MAP) throw msgpack::type_error();
  packer.pack_map(map.via.map.size + more);
  for (const msgpack::object_kv& entry : map.via.map) packer.pack(entry.key).pack(entry.val);
}

std::string read_order() {
  std::string bytes;
  std::array<char, 4096> buffer{};
  for (ssize_t count = 0; (count = read(kOrderFd, buffer.data(), buffer.size())) > 0;) {
    bytes.append(buffer.data(), static_cast<size_t>(count));
  }
  close(kOrderFd);
  return bytes;
}

// Whatever the daemon was itself started with must not reach the command.
void seal_descriptors() {
  fcntl(kHandoverFd, F_SETFD, FD_CLOEXEC);
  if (syscall(SYS_close_range, kHandoverFd + 1, ~0U, 0) == 0) return;
  DIR* open_files = opendir("/proc/self/fd");  // Linux before 5.9
  if (open_files == nullptr) return;
  while (const dirent* entry = readdir(open_files)) {
    const auto fd = static_cast<int>(std::strtol(entry->d_name, nullptr, 10));
    if (fd > kHandoverFd && fd != dirfd(open_files)) close(fd);
  }
  closedir(open_files);
}

bool write_all(int fd, const msgpack::sbuffer& content) {
  std::string_view rest(content.data(), content.size());
  while (!rest.empty()) {
    const ssize_t count = write(fd, rest.data(), rest.size());
    if (count < 0 && errno != EINTR) return false;
    if (count > 0) rest.remove_prefix(static_cast<size_t>(count));
  }
  return true;
}

std::string parent_of(const std::string& path) { return path.substr(0, path.rfind('/')); }

bool place_file(const std::string& draft, const std::string& path, const msgpack::sbuffer& content,
                bool durable) {
  const int fd = open(draft.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC | O_NOFOLLOW, 0600);
  if (fd < 0) return false;
  const bool written = write_all(fd, content) && (!durable || fdatasync(fd) == 0);
  if (close(fd) != 0 || !written || rename(draft.c_str(), path.c_str()) != 0) {
    unlink(draft.c_str());
    return false;
  }
  const int directory = durable ? open(parent_of(path).c_str(), O_RDONLY | O_CLOEXEC) : -1;
  if (directory >= 0) {
    fsync(directory);
    close(directory);
  }
  return true;
}

// A failure is no reason not to run: the command may be the one that frees the disk.
void announce(const std::string& proc_file, const msgpack::object& published) {
  msgpack::sbuffer content;
  Packer packer(content);
  pack_extended(packer, published, 1);
  packer.pack("pid").pack(getpid());
  // Salt reads every file in the directory, so the draft is made outside it.
  const std::string draft = parent_of(proc_file) + "." + std::to_string(getpid());
  if (place_file(draft, proc_file, content, false)) return;
  // People wipe cachedir.
  for (size_t end = 0; (end = proc_file.find('/', end + 1)) != std::string::npos;) {
    mkdir(proc_file.substr(0, end).c_str(), end == proc_file.rfind('/') ? 0700 : 0755);
  }
  place_file(draft, proc_file, content, false);
}

Capture capture_for(std::string_view function) {
  if (function == "cmd.run") return Capture::kMerged;
  return function == "cmd.run_all" ? Capture::kSeparate : Capture::kNothing;
}

// All of a result file but its last entry.
void pack_head(Packer& packer, const PackedOrder& order, const ShellOutcome& outcome = {}) {
  packer.pack_map(outcome.timed_out ? 8 : 7).pack("version").pack(kResultVersion);
  packer.pack("job").pack(order.job).pack("attempt").pack(order.attempt);
  packer.pack("master").pack(order.master).pack("minion").pack(order.minion);
  if (outcome.timed_out) packer.pack("reason").pack("timed_out");
  packer.pack("log").pack_map(2).pack("undecodable").pack(outcome.undecodable);
  packer.pack("stdout").pack(outcome.retcode != 0 ? outcome.excerpt : "");
}

bool wait_for_leave() {
  char word = 0;
  while (read(kHandoverFd, &word, 1) < 0 && errno == EINTR) {
  }
  return word == kLeave;
}

msgpack::sbuffer pack_result(const PackedOrder& order, Capture capture,
                             const ShellOutcome& outcome) {
  msgpack::sbuffer content;
  Packer packer(content);
  const bool failed = !outcome.error.empty();
  pack_head(packer, order, outcome);
  packer.pack("load");
  pack_extended(packer, order.load, failed ? 4 : 3);
  const int retcode = failed ? 1 : outcome.retcode;
  packer.pack("success").pack(retcode == 0).pack("retcode").pack(retcode).pack("return");
  if (failed) {
    packer.pack("ERROR: " + outcome.error).pack("out").pack("nested");
  } else if (capture == Capture::kMerged) {
    packer.pack(outcome.out);
  } else if (capture == Capture::kSeparate) {
    packer.pack_map(4).pack("pid").pack(outcome.pid).pack("retcode").pack(retcode);
    packer.pack("stdout").pack(outcome.out).pack("stderr").pack(outcome.err);
  } else {
    packer.pack(retcode);
  }
  return content;
}

bool deliver(const std::string& stem, const msgpack::sbuffer& result) {
  const auto store = [&stem, &result] {
    return place_file(stem + kUnfinishedSuffix, stem + kResultSuffix, result, true);
  };
  // A polite signal, as at shutdown, must not cost the result now.
  sigset_t signals;
  sigfillset(&signals);
  sigprocmask(SIG_SETMASK, &signals, nullptr);
  if (store() || write_all(kHandoverFd, result)) return true;
  sigemptyset(&signals);
  sigaddset(&signals, SIGTERM);
  sigprocmask(SIG_UNBLOCK, &signals, nullptr);
  for (unsigned attempt = 0; attempt < kRetries; ++attempt) {
    sleep(kRetrySeconds);
    if (store()) return true;
  }
  return false;
}

bool carry_out(const PackedOrder& order) {
  if (!wait_for_leave()) {
    msgpack::sbuffer content;
    Packer packer(content);
    pack_head(packer, order);
    packer.pack("state").pack("unbegun");
    return deliver(order.result_file, content);
  }
  const Capture capture = capture_for(order.function);
  announce(order.proc_file, order.published);
  const msgpack::sbuffer result =
      pack_result(order, capture,
                  run_in_shell({.command = order.command,
                                .capture = capture,
                                .output_limit = static_cast<size_t>(order.output_limit),
                                .timeout_ms = order.timeout_ms,
                                .pid_file = order.pid_file,
                                .oom_kills = order.oom_kills}));
  const bool delivered = deliver(order.result_file, result);
  unlink(order.proc_file.c_str());
  return delivered;
}

}  // namespace
}  // namespace holdfast::jobs

int main() {
  namespace jobs = holdfast::jobs;
  try {
    jobs::seal_descriptors();
    const std::string bytes = jobs::read_order();
    if (bytes.empty()) throw std::runtime_error("only the holdfast daemon starts this program");
    const size_t size = bytes.size();
    const msgpack::object_handle order = msgpack::unpack(
        bytes.data(), size, nullptr, nullptr, msgpack::unpack_limit(size, size, size, size, size));
    return jobs::carry_out(jobs::order_from(order.get())) ? 0 : 1;
  } catch (const std::exception& error) {
    static_cast<void>(std::fprintf(stderr, "%s: %s\n", jobs::kRunnerName, error.what()));
    return 2;
  }
}
