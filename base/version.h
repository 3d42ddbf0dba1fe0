#pragma once

#include <string_view>

namespace holdfast {

std::string_view version();

// The libraries in a portable build, as "NAME VERSION,NAME VERSION". Any other uses the system's.
std::string_view linked_in();
inline bool is_portable_build() { return !linked_in().empty(); }

}  // namespace holdfast
