#include "base/io/run_program.h"

#include <csignal>
#include <optional>

#include "base/io/stream.h"

namespace holdfast::io {
namespace {

constexpr size_t kMaxProgramOutput = size_t{4} << 20U;
constexpr size_t kMaxQuotedOutput = 65536;

}  // namespace

Result<Finished> run_to_end(const std::vector<std::string>& command, Duration limit) {
  auto output = make_pipe();
  if (!output) return pass_on(output);
  auto errors = make_pipe();
  if (!errors) return pass_on(errors);
  Loop loop;
  std::optional<ExitStatus> exit;
  // In a session of its own, so that a Ctrl-C or a lost terminal does not end it half-way.
  const auto process =
      Process::spawn(loop,
                     {.program = command.front(),
                      .arguments = command,
                      .descriptors = {-1, output->second.get(), errors->second.get()},
                      .new_session = true},
                     [&exit](ExitStatus status) { exit = status; });
  if (!process) return pass_on(process);

  Finished finished;
  int open_pipes = 2;
  const auto collect = [&loop, &open_pipes](FdPair& pipe, std::string& text) {
    pipe.second.reset();
    const auto keep = [&text](std::string_view bytes) {
      text += bytes.substr(0, kMaxProgramOutput - text.size());
    };
    return Stream(loop, std::move(pipe.first),
                  {.on_data = keep, .on_end = [&open_pipes](const auto&) { --open_pipes; }});
  };
  const Stream output_stream = collect(*output, finished.output);
  const Stream error_stream = collect(*errors, finished.errors);
  loop.run_until([&] { return exit && open_pipes == 0; }, limit);
  if (!exit) {
    process->signal_group(SIGKILL);
    return fail('`', join(command, " "), "` did not end in ", seconds_text(limit));
  }
  finished.status = *exit;
  return finished;
}

Result<std::string> run_program(const std::vector<std::string>& command, Duration limit) {
  const Result<Finished> finished = run_to_end(command, limit);
  if (!finished) return pass_on(finished);
  if (finished->status.code == 0 && finished->status.signal == 0) {
    return std::string(trim(finished->output));
  }
  const std::string said = finished->output + finished->errors;
  return fail('`', join(command, " "), "` failed: ", trim(said).substr(0, kMaxQuotedOutput));
}

}  // namespace holdfast::io
