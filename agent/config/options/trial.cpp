#include "agent/config/option.h"

namespace holdfast::config {

Options trial_options() {
  return {
      {"trial.timeout", Type::kSeconds, "120",
       "How long a change on trial may leave the machine without a new connection to a master "
       "before it is undone.",
       1, 86400},
  };
}

}  // namespace holdfast::config
