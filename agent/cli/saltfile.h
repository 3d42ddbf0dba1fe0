// Salt's file of flags that are to be taken as given.
#pragma once

#include "agent/cli/command.h"
#include "base/result.h"

namespace holdfast::cli {

// Adds what the Saltfile's `salt-minion` section has and the command line has not. The file is that
// of --saltfile or SALT_SALTFILE. Under the name salt-minion, ./Saltfile and ~/.salt/Saltfile
// count.
[[nodiscard]] Result<Arguments> with_saltfile(Arguments arguments);

}  // namespace holdfast::cli
