#pragma once

#include "agent/config/config.h"

namespace holdfast {

// The packages close holdfast.toml to other users. This closes one that was made in another way,
// once it holds a proxy's password, and leaves either readable for `user`, who has to reload it.
// Call it before the change of user. It blocks.
void protect_own_config(const config::Config& config);

}  // namespace holdfast
