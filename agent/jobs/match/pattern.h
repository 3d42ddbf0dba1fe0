// The two kinds of pattern in Salt's targets, as Python reads them.
#pragma once

#include <string_view>

#include "agent/jobs/match/answer.h"

namespace holdfast::match {

// fnmatch.fnmatch: `*`, `?`, `[set]` and `[!set]`, with no escapes and nothing special about `/`.
[[nodiscard]] bool glob_matches(std::string_view pattern, std::string_view text);

// re.match. Unknown for syntax that Python and PCRE2 may read differently, and for a pattern that
// backtracks too long to be tried on the daemon's loop.
[[nodiscard]] Answer regex_matches(std::string_view pattern, std::string_view text);

[[nodiscard]] bool is_ascii(std::string_view text);

}  // namespace holdfast::match
