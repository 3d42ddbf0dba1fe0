#include "agent/cli/adopt/first_publish.h"

namespace holdfast::adopt {

std::optional<Result<>> judge_first_publish(const Value& status) {
  std::optional<Result<>> verdict;
  for (const Value& master : status["masters"].items()) {
    if (master["publishes_taken"].truthy()) {
      verdict = Result<>();
    } else if (master["publishes_dropped"].truthy()) {
      return Result<>(fail("the first publish of master ", master["name"].text(),
                           " cannot be taken: ", master["detail"].text()));
    }
  }
  return verdict;
}

}  // namespace holdfast::adopt
