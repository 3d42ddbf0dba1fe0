// Runs a program for what it prints. Destroying this kills the program.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "base/io/process.h"
#include "base/io/stream.h"

namespace holdfast {

class ProgramOutput {
 public:
  static constexpr size_t kMostBytes = size_t{16} << 20U;
  using Done = std::function<void(Result<std::string> output)>;

  // `done` comes once, whatever the exit status, and may destroy this.
  ProgramOutput(io::Loop& loop, std::string program, std::vector<std::string> arguments,
                Duration limit, Done done);
  ProgramOutput(const ProgramOutput&) = delete;
  ProgramOutput& operator=(const ProgramOutput&) = delete;
  ~ProgramOutput();

 private:
  [[nodiscard]] Result<> start(io::Loop& loop, io::ProcessOptions options);
  void finish(Result<std::string> outcome);

  Done done_;
  Error failure_;
  std::string output_;
  std::optional<io::Process> process_;
  std::optional<io::Stream> pipe_;
  io::Timer deadline_;
};

}  // namespace holdfast
