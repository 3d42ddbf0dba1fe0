#include "agent/daemon/program_output.h"

#include <csignal>
#include <utility>

#include "base/io/environment.h"

namespace holdfast {

ProgramOutput::ProgramOutput(io::Loop& loop, std::string program,
                             std::vector<std::string> arguments, Duration limit, Done done)
    : done_(std::move(done)),
      failure_{cat("no answer in ", seconds_text(limit))},
      deadline_(loop, [this] { finish(tl::unexpected(failure_)); }) {
  const Result<> started = start(loop, {.program = std::move(program),
                                        .arguments = std::move(arguments),
                                        .environment = io::child_environment()});
  if (!started) failure_ = started.error();
  deadline_.start(started ? limit : 0s);
}

ProgramOutput::~ProgramOutput() {
  if (process_) process_->signal(SIGKILL);
}

Result<> ProgramOutput::start(io::Loop& loop, io::ProcessOptions options) {
  auto ends = io::make_pipe();
  if (!ends) return pass_on(ends);
  options.descriptors = {-1, ends->second.get()};
  auto process = io::Process::spawn(loop, options, [](io::ExitStatus) {});
  if (!process) return pass_on(process);
  process_ = std::move(*process);
  const auto on_data = [this](std::string_view bytes) {
    output_ += bytes;
    if (output_.size() > kMostBytes) finish(fail("it printed over ", kMostBytes >> 20U, " MiB"));
  };
  const auto on_end = [this](const std::optional<Error>&) { finish(std::move(output_)); };
  pipe_.emplace(loop, std::move(ends->first),
                io::Stream::Callbacks{.on_data = on_data, .on_end = on_end});
  return {};
}

void ProgramOutput::finish(Result<std::string> outcome) {
  pipe_.reset();
  deadline_.stop();
  std::exchange(done_, nullptr)(std::move(outcome));
}

}  // namespace holdfast
