#pragma once

#include <string>

namespace holdfast::jobs {

// A command's output as Salt returns it: what is not UTF-8 becomes U+FFFD, as Python's decoder has
// it, and trailing Unicode white space goes.
std::string as_salt_text(std::string output);
bool is_decodable(const std::string& output);

}  // namespace holdfast::jobs
