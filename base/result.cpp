#include "base/result.h"

#include <cstdio>
#include <cstdlib>
#include <system_error>

namespace holdfast {

Error system_error(int code, std::string_view what) {
  const std::string words = std::generic_category().message(code);
  return Error{what.empty() ? words : cat(what, ": ", words), code};
}

void broken_invariant(const char* condition, const char* file, int line) {
  (void)std::fprintf(stderr, "holdfast: broken invariant at %s:%d: %s\n", file, line, condition);
  std::abort();
}

}  // namespace holdfast
