#include "agent/config/option.h"

namespace holdfast::config {

Options worker_options() { return {}; }

}  // namespace holdfast::config
