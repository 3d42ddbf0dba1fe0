// The status of the daemon, in words.
#pragma once

#include <string>
#include <vector>

#include "agent/cli/output.h"
#include "base/value.h"

namespace holdfast::cli {

// A number of seconds from the daemon in words; "-" for nil.
std::string seconds_in_words(const Value& seconds);

// A label and a line for each part of the daemon but the masters. Trouble is red or yellow.
std::vector<Row> describe_parts(const Value& status);

std::string format_status(const Value& status);

// The first few of a config's errors, which are one to a line.
void describe_refusal(std::string_view errors, std::string_view outcome, std::vector<Row>& rows);

}  // namespace holdfast::cli
