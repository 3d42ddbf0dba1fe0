#include "base/io/process.h"

#include <fcntl.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <csignal>

#include "base/io/block.h"

namespace holdfast::io {
namespace {

struct ProcessBlock : detail::BlockOf<ProcessBlock, uv_process_t> {
  // Closing the handle of a running child would leave a zombie.
  void release() override { running ? uv_unref(handle()) : close(); }

  static void exited(uv_process_t* process, int64_t code, int signal) {
    ProcessBlock& self = of(process);
    self.running = false;
    if (self.released) return self.close();
    if (self.on_exit) self.on_exit({static_cast<int>(code), signal});
  }

  std::function<void(ExitStatus)> on_exit;
  bool running = false;
};

std::vector<char*> c_strings(const std::vector<std::string>& strings) {
  std::vector<char*> pointers;
  pointers.reserve(strings.size() + 1);
  for (const std::string& string : strings) pointers.push_back(const_cast<char*>(string.c_str()));
  pointers.push_back(nullptr);
  return pointers;
}

}  // namespace

Result<Process> Process::spawn(Loop& loop, const ProcessOptions& options,
                               std::function<void(ExitStatus)> on_exit) {
  std::vector<char*> arguments = c_strings(options.arguments);
  std::vector<char*> environment;
  if (options.environment) environment = c_strings(*options.environment);
  std::vector<uv_stdio_container_t> descriptors;
  descriptors.reserve(options.descriptors.size());
  for (const int fd : options.descriptors) {
    descriptors.push_back({.flags = fd < 0 ? UV_IGNORE : UV_INHERIT_FD, .data = {.fd = fd}});
  }
  const uv_process_options_t spawn_options{
      .exit_cb = &ProcessBlock::exited,
      .file = options.program.c_str(),
      .args = arguments.data(),
      .env = options.environment ? environment.data() : nullptr,
      .cwd = options.directory.empty() ? nullptr : options.directory.c_str(),
      .flags = options.new_session ? unsigned{UV_PROCESS_DETACHED} : 0U,
      .stdio_count = static_cast<int>(descriptors.size()),
      .stdio = descriptors.data()};

  Process process(detail::BlockPtr(new ProcessBlock));
  ProcessBlock& block = ProcessBlock::in(process.block_);
  if (const int status = uv_spawn(loop.raw(), &block.uv, &spawn_options); status != 0) {
    return tl::unexpected(system_error(-status, cat("cannot start ", options.program)));
  }
  block.running = true;
  block.on_exit = std::move(on_exit);
  return process;
}

pid_t Process::pid() const { return ProcessBlock::in(block_).uv.pid; }

void Process::signal(int number) const {
  if (ProcessBlock::in(block_).running) kill(pid(), number);
}

void Process::signal_group(int number) const {
  if (ProcessBlock::in(block_).running) kill(-pid(), number);
}

Result<FdPair> make_pipe() {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) return fail_errno("cannot make a pipe");
  return FdPair{UniqueFd(ends[0]), UniqueFd(ends[1])};
}

Result<FdPair> make_socket_pair() {
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) {
    return fail_errno("cannot make a socket pair");
  }
  return FdPair{UniqueFd(ends[0]), UniqueFd(ends[1])};
}

}  // namespace holdfast::io
