#include "agent/config/option.h"

namespace holdfast::config {

Options spool_options() { return {}; }

}  // namespace holdfast::config
