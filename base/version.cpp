#include "base/version.h"

namespace holdfast {

std::string_view version() { return HOLDFAST_VERSION; }

std::string_view linked_in() { return HOLDFAST_LINKED_IN; }

}  // namespace holdfast
