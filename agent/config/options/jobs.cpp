#include "agent/config/option.h"

namespace holdfast::config {

Options jobs_options() { return {}; }

}  // namespace holdfast::config
