// What jobs need of Salt's Python; see supervisor::Workers. Answers never come inside a call.
#pragma once

#include <sys/types.h>

#include <functional>
#include <string>
#include <vector>

#include "agent/supervisor/types.h"
#include "base/result.h"
#include "base/value.h"

namespace holdfast::jobs {

struct Python {
  std::function<void(supervisor::Job, std::function<void(Result<pid_t>)>)> run;
  std::function<void(const std::string& group, Value load, std::function<void(Result<bool>)>)>
      match;
  std::function<void(const std::string& group)> refresh;
  std::function<std::vector<std::string>()> withdraw_unsent;
};

}  // namespace holdfast::jobs
