#include "agent/daemon/fips_mode.h"

#include "agent/wire/fips.h"
#include "base/version.h"

namespace holdfast {

Result<> obey_fips_mode(const config::Config& config) {
  if (!is_portable_build() || !config.flag("fips_mode")) return {};
  const Result<> used = wire::use_fips_provider();
  if (used) return {};
  return fail(config.origin("fips_mode").describe(), ": fips_mode: ", used.error().message);
}

Result<> check_same_provider(const config::Config& running, const config::Config& next) {
  if (!is_portable_build() || running.flag("fips_mode") == next.flag("fips_mode")) return {};
  return fail(next.origin("fips_mode").describe(),
              ": fips_mode: a change needs a restart. Run `holdfast check` first");
}

}  // namespace holdfast
