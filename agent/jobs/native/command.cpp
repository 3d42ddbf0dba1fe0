#include "agent/jobs/native/command.h"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <array>

#include "agent/jobs/native/runner/order.h"
#include "agent/jobs/timeout.h"
#include "agent/spool/types.h"
#include "agent/wire/msgpack.h"
#include "base/io/environment.h"

namespace holdfast::jobs {
namespace {

// Salt sets these to C, and leaves LANG and LC_ALL alone.
constexpr auto kLocaleVariables = std::to_array<std::string_view>(
    {"LC_CTYPE", "LC_NUMERIC", "LC_TIME", "LC_COLLATE", "LC_MONETARY", "LC_MESSAGES", "LC_PAPER",
     "LC_NAME", "LC_ADDRESS", "LC_TELEPHONE", "LC_MEASUREMENT", "LC_IDENTIFICATION", "LANGUAGE"});

std::vector<std::string> command_environment(std::vector<std::string> environment) {
  if (environment.empty()) environment = io::child_environment();
  std::erase_if(environment, [](std::string_view entry) {
    const std::string_view name = entry.substr(0, entry.find('='));
    return name == "NOTIFY_SOCKET" || std::ranges::count(kLocaleVariables, name) != 0;
  });
  for (const std::string_view name : kLocaleVariables) environment.push_back(cat(name, "=C"));
  return environment;
}

// A file in memory: it needs no room on disk, and is whole even if the daemon dies at once.
Result<UniqueFd> write_order(const Job& job, const std::string& attempt, const std::string& uid,
                             const Options& options, int64_t oom_kills) {
  const Duration timeout = timeout_of(job, options.timeouts).value_or(Duration());
  Order<Value> order{.function = std::string(job.function()),
                     .command = std::string(job.arguments().front().text()),
                     .output_limit = options.max_output_bytes,
                     .timeout_ms = std::chrono::ceil<std::chrono::milliseconds>(timeout).count(),
                     .pid_file = options.pid_file,
                     .oom_kills = oom_kills,
                     .proc_file = cat(options.cachedir, "/proc/", job.key().jid),
                     .published = job.load(),
                     .result_file = cat(results_directory(options), '/', uid),
                     .job = job.key().text(),
                     .attempt = attempt,
                     .master = job.origin().master,
                     .minion = options.id,
                     .load = job.return_header()};
  Value content;
  each_field(order, [&content](std::string_view name, auto& member) {
    content.set(name, std::move(member));
  });
  UniqueFd file(memfd_create("order", MFD_CLOEXEC));
  if (!file) return fail_errno("cannot make the job's order");
  if (auto written = write_all(file.get(), wire::pack(content)); !written) return pass_on(written);
  lseek(file.get(), 0, SEEK_SET);
  return file;
}

}  // namespace

std::string results_directory(const Options& options) { return options.state_dir + "/results"; }

Result<std::unique_ptr<Command>> Command::start(io::Loop& loop, const Job& job,
                                                const std::string& attempt,
                                                const std::vector<std::string>& environment,
                                                const Options& options, int64_t oom_kills,
                                                std::function<void(End)> on_end) {
  auto command = std::make_unique<Command>();
  command->on_end_ = std::move(on_end);
  command->end_.uid = spool::new_uid();
  const Result<UniqueFd> order_file =
      write_order(job, attempt, command->end_.uid, options, oom_kills);
  if (!order_file) return pass_on(order_file);
  Result<io::FdPair> sockets = io::make_socket_pair();
  if (!sockets) return pass_on(sockets);

  std::vector<int> descriptors(kHandoverFd + 1, -1);
  descriptors[kOrderFd] = order_file->get();
  descriptors[kHandoverFd] = sockets->second.get();
  Command* self = command.get();
  Result<io::Process> process = io::Process::spawn(loop,
                                                   {.program = options.runner,
                                                    .arguments = {kRunnerName, job.key().jid},
                                                    .environment = command_environment(environment),
                                                    .descriptors = std::move(descriptors),
                                                    .new_session = true,
                                                    .expendable = true},
                                                   [self](io::ExitStatus status) {
                                                     self->end_.status = status;
                                                     self->process_.reset();
                                                     self->report_if_ended();
                                                   });
  if (!process) return pass_on(process);
  command->pid_ = process->pid();
  command->process_.emplace(std::move(*process));
  command->handover_.emplace(
      loop, std::move(sockets->first),
      io::Stream::Callbacks{
          .on_data = [self](std::string_view bytes) { self->end_.handed_over += bytes; },
          .on_end =
              [self](const std::optional<Error>&) {
                self->handover_.reset();
                self->report_if_ended();
              }});
  return command;
}

void Command::give_leave() {
  if (handover_) handover_->write(std::string(1, kLeave));
}

void Command::report_if_ended() {
  if (!process_ && !handover_) std::exchange(on_end_, nullptr)(std::move(end_));
}

}  // namespace holdfast::jobs
