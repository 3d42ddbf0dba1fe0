#pragma once

#include <string_view>

namespace holdfast {

std::string_view version();

}  // namespace holdfast
