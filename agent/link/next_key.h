// A master's next key, named ahead of its rotation by a file in pki_dir.
#pragma once

#include <string>

#include "agent/link/options.h"

namespace holdfast::link {

inline constexpr std::string_view kNextKeyFile = "minion_master.next";

// Writes that file, for the key that is pinned now. It blocks.
[[nodiscard]] Result<> name_next_key(const KeyOptions& options, std::string_view fingerprint);

// Widens `trust`, whose pin is as on disk, by what the file holds. Once an operator has changed
// master_finger or the pin, the file counts for nothing.
void trust_next_key(std::string_view file, wire::Trust& trust);

// Fails unless `text` could be a fingerprint by that digest.
[[nodiscard]] Result<> check_fingerprint(std::string_view text, const std::string& hash);

}  // namespace holdfast::link
