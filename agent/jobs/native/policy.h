// Salt's rules on what a minion may run, as far as native functions need them.
#pragma once

#include <string_view>

#include "agent/jobs/match/answer.h"
#include "agent/minion/profile.h"
#include "base/value.h"

namespace holdfast::jobs {

// `salt` is Options::salt throughout.

// Whether Salt would load its own `function` and call it with nothing around it. The config is
// read as well as the verdict, which may date from before an edit.
[[nodiscard]] bool runs_plainly(std::string_view function, const minion::Profile& profile,
                                const Value& salt);

// By cmd_blacklist_glob and cmd_whitelist_glob.
[[nodiscard]] match::Answer is_command_permitted(std::string_view command,
                                                 const minion::Profile& profile, const Value& salt);

}  // namespace holdfast::jobs
