#include "agent/config/option.h"

namespace holdfast::config {

Options hooks_options() {
  return {
      {"hooks.timeout", Type::kSeconds, "30",
       "How long an executable hook may run before it is ended.", 0.1, 86400},
  };
}

}  // namespace holdfast::config
