// Starts a child with vfork. uv_spawn forks, and copying the daemon's address space is a sixth of
// what a short command costs. posix_spawn leaves the C library's own two signals ignored in the
// child, and does not give a script without "#!" to the shell.
#include "base/io/spawn.h"

#include <fcntl.h>
#include <pthread.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <csignal>

namespace holdfast::io {
namespace {

constexpr char kOwnOomScore[] = "/proc/self/oom_score_adj";
// As systemd's own services have. At -1000 a leak of ours would cost every other process first.
constexpr int kProtected = -900;
// Lowering a score takes a privilege, and raising one does not. This weighs a twentieth of the
// memory: little for a service that a job starts, and more than the daemon takes.
constexpr int kExpendable = 50;

int64_t own_oom_score() {
  return parse_integer(trim(read_file(kOwnOomScore, 16).value_or(""))).value_or(0);
}

bool write_oom_score(const char* file, const std::string& score) {
  const UniqueFd fd(open(file, O_WRONLY | O_CLOEXEC));
  return fd && write(fd.get(), score.data(), score.size()) > 0;
}

// Empty if it is to be ours.
std::string oom_score_of_child(const ProcessOptions& options) {
  static const int64_t own = own_oom_score();
  const auto score = std::clamp<int64_t>(own + (options.expendable ? kExpendable : 0), 0, 1000);
  return score != own ? cat(score) : "";
}

// The child borrows our memory while our other threads run on, so it must neither allocate nor
// lock. All that it needs is made beforehand.
struct Launch {
  const ProcessOptions& options;
  std::vector<char*> arguments;
  std::vector<char*> environment;
  std::vector<int> descriptors;
  std::string oom_score;
  volatile bool has_oom_score = false;
  volatile int error = 0;
};

std::vector<char*> c_strings(const std::vector<std::string>& strings) {
  std::vector<char*> pointers;
  pointers.reserve(strings.size() + 1);
  for (const std::string& string : strings) pointers.push_back(const_cast<char*>(string.c_str()));
  pointers.push_back(nullptr);
  return pointers;
}

bool place_descriptors(std::vector<int>& sources) {
  const int count = static_cast<int>(sources.size());
  // All move out of the way first, since one's place may be another's source.
  for (int place = 0; place < count; ++place) {
    int& source = sources[place];
    if (source < 0 && place > STDERR_FILENO) continue;
    if (source < 0) source = open("/dev/null", (place == 0 ? O_RDONLY : O_RDWR) | O_CLOEXEC);
    if (source >= 0 && source < count) source = fcntl(source, F_DUPFD_CLOEXEC, count);
    if (source < 0) return false;
  }
  for (int place = 0; place < count; ++place) {
    if (sources[place] >= 0 && dup2(sources[place], place) < 0) return false;
    // Few programs expect a standard stream not to block.
    if (place <= STDERR_FILENO) fcntl(place, F_SETFL, fcntl(place, F_GETFL) & ~O_NONBLOCK);
  }
  return true;
}

[[noreturn, gnu::noinline]] void become_program(Launch& launch) {
  const ProcessOptions& options = launch.options;
  const struct sigaction by_default {};
  for (int number = 1; number < SIGRTMIN; ++number) sigaction(number, &by_default, nullptr);
  if (options.new_session) setsid();
  launch.has_oom_score =
      launch.oom_score.empty() || write_oom_score(kOwnOomScore, launch.oom_score);
  if (place_descriptors(launch.descriptors) &&
      (options.directory.empty() || chdir(options.directory.c_str()) == 0)) {
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, nullptr);
    execvpe(options.program.c_str(), launch.arguments.data(),
            options.environment ? launch.environment.data() : environ);
  }
  launch.error = errno;
  _exit(127);
}

[[gnu::noinline]] pid_t start_child(Launch& launch) {
  const pid_t pid = vfork();
  if (pid == 0) become_program(launch);
  if (pid < 0) launch.error = errno;
  return pid;
}

}  // namespace

void protect_from_oom_killer() {
  // The second is what a daemon inherits from the job that restarts it.
  const int64_t own = own_oom_score();
  if (own != 0 && own != kExpendable) return;
  if (!write_oom_score(kOwnOomScore, cat(kProtected))) write_oom_score(kOwnOomScore, "0");
}

Result<pid_t> detail::spawn(const ProcessOptions& options) {
  Launch launch{
      options, c_strings(options.arguments), {}, options.descriptors, oom_score_of_child(options)};
  if (options.environment) launch.environment = c_strings(*options.environment);
  launch.descriptors.resize(std::max<size_t>(launch.descriptors.size(), STDERR_FILENO + 1), -1);

  // None of our handlers may run in the child.
  sigset_t all;
  sigset_t before;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &before);
  const pid_t pid = start_child(launch);
  if (pid > 0 && launch.error != 0) waitpid(pid, nullptr, 0);
  pthread_sigmask(SIG_SETMASK, &before, nullptr);
  // Until its exec the child is as undumpable as we are, and then only root may write that file.
  if (launch.error == 0 && !launch.has_oom_score) {
    write_oom_score(cat("/proc/", pid, "/oom_score_adj").c_str(), launch.oom_score);
  }
  if (launch.error == 0) return pid;
  return tl::unexpected(system_error(int{launch.error}, cat("cannot start ", options.program)));
}

}  // namespace holdfast::io
