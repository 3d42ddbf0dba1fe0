#include "agent/config/option.h"

namespace holdfast::config {

Options metrics_options() { return {}; }

}  // namespace holdfast::config
