#include "base/result.h"

#include <cstdio>
#include <cstdlib>
#include <system_error>

#include "base/log.h"

namespace holdfast {

Error system_error(int code, std::string_view what) {
  const std::string words = std::generic_category().message(code);
  return Error{what.empty() ? words : cat(what, ": ", words), code};
}

void broken_invariant(const char* condition, const char* file, int line) {
  const std::string message = cat("broken invariant at ", file, ':', line, ": ", condition);
  if (log::enabled(log::Level::kCritical)) {
    log::write(log::Level::kCritical, message);
  } else {
    (void)std::fprintf(stderr, "holdfast: %s\n", message.c_str());
  }
  std::abort();
}

}  // namespace holdfast
