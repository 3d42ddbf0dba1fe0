#include "agent/config/option.h"

namespace holdfast::config {

Options hooks_options() { return {}; }

}  // namespace holdfast::config
