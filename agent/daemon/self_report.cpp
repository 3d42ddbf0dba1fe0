#include "agent/daemon/self_report.h"

#include <utility>

#include "base/json.h"

namespace holdfast {

SelfReport::SelfReport(io::Loop& loop, OperatorTools& tools, std::string config_dir)
    : loop_(loop), tools_(tools), config_dir_(std::move(config_dir)) {
  tools.add_command(
      "doctor", [this](const Value&, control::ControlReply reply) { examine(std::move(reply)); });
}

void SelfReport::ask(std::string_view name, control::ControlReply reply) {
  if (name == "doctor") return examine(std::move(reply));
  reply(name == "status" ? tools_.status() : tools_.history());
}

// The command itself runs: it reads the files anew, and blocks. Each run costs every master a
// sign-in, so those who ask meanwhile share its report.
void SelfReport::examine(control::ControlReply reply) {
  if (waiting_.size() == kMostWaiting) return reply(fail("too many wait for the doctor"));
  waiting_.push_back(std::move(reply));
  if (doctor_) return;
  doctor_.emplace(loop_, "/proc/self/exe",
                  std::vector<std::string>{"holdfast", "doctor", "--json", "-c", config_dir_},
                  kLongestExamination, [this](const Result<std::string>& output) {
                    Result<Value> report = output.and_then(parse_json);
                    if (report && (*report)["error"].truthy())
                      report = fail((*report)["error"].text());
                    doctor_.reset();
                    for (const auto& waiter : std::exchange(waiting_, {})) waiter(report);
                  });
}

}  // namespace holdfast
