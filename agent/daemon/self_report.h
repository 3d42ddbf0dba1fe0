// The data of `holdfast status`, `history` and `doctor`, for the Salt functions of those names.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "agent/daemon/operator_tools.h"
#include "agent/daemon/program_output.h"

namespace holdfast {

class SelfReport {
 public:
  static constexpr Duration kLongestExamination = 5min;
  static constexpr size_t kMostWaiting = 64;

  // It adds the control command `doctor`, for Salt's Python.
  SelfReport(io::Loop& loop, OperatorTools& tools, std::string config_dir);

  // `name` is the command's. The reply may come inside the call.
  void ask(std::string_view name, control::ControlReply reply);

 private:
  void examine(control::ControlReply reply);

  io::Loop& loop_;
  OperatorTools& tools_;
  std::string config_dir_;
  std::optional<ProgramOutput> doctor_;
  std::vector<control::ControlReply> waiting_;
};

}  // namespace holdfast
