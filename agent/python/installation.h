// Finds Salt's Python and our own Python files. Nothing is run to do so.
#pragma once

#include <string>
#include <string_view>

#include "agent/python/types.h"
#include "base/result.h"

namespace holdfast::python {

struct Installation {
  std::string python;
  std::string script;
};

// Fails, saying what to do, if the worker is turned off or either part is missing.
[[nodiscard]] Result<Installation> find_installation(const Options& options);

// The configured one, else that of the salt-call on `search_path`, else `onedir_python`. Symbolic
// links to it are not resolved, which would lose a virtual environment.
[[nodiscard]] Result<std::string> find_python(const std::string& configured,
                                              std::string_view search_path,
                                              const std::string& onedir_python);

}  // namespace holdfast::python
