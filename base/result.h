// The two classes of error: expected failures are returned, a broken invariant ends the process.
#pragma once

#include <string>
#include <string_view>
#include <tl/expected.hpp>

#include "base/text.h"

namespace holdfast {

struct Error {
  std::string message;
  int code = 0;  // errno, where the system gave one
};

template <typename T = void>
using Result = tl::expected<T, Error>;

// `return fail("cannot read ", path);`
template <typename... Parts>
[[nodiscard]] tl::unexpected<Error> fail(const Parts&... parts) {
  return tl::unexpected<Error>(Error{cat(parts...)});
}

// Passes on the error of a result of another type.
template <typename T, typename E>
[[nodiscard]] tl::unexpected<E> pass_on(const tl::expected<T, E>& failed) {
  return tl::unexpected<E>(failed.error());
}

// "<what>: <the system's words for code>"
[[nodiscard]] Error system_error(int code, std::string_view what);

// For the system call that has just failed: `return fail_errno("cannot open ", path);`
template <typename... Parts>
[[nodiscard]] tl::unexpected<Error> fail_errno(const Parts&... parts) {
  const int code = errno;
  return tl::unexpected<Error>(system_error(code, cat(parts...)));
}

[[noreturn]] void broken_invariant(const char* condition, const char* file, int line);

}  // namespace holdfast

// For our own invariants only: nothing that a peer or a user sends may reach one.
#define HOLDFAST_CHECK(condition) \
  ((condition) ? void() : ::holdfast::broken_invariant(#condition, __FILE_NAME__, __LINE__))
