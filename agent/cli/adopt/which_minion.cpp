#include "agent/cli/adopt/which_minion.h"

#include "agent/cli/adopt/services.h"
#include "agent/operator/units/units.h"

namespace holdfast::adopt {
namespace {

bool is_in_use(const std::string& unit) {
  auto state = units::properties(unit, "ActiveState,UnitFileState");
  return state["ActiveState"] == "active" || state["UnitFileState"] == "enabled";
}

}  // namespace

Result<Minion> which_minion(const Request& request) {
  const Minion usual{config::layout_of(request.config_dir), request.config_dir};
  if (const std::string adopted = adopted_unit(); !adopted.empty()) {
    if (adopted == usual.layout.unit()) return Minion{usual.layout, usual.config_dir, true};
    return fail("holdfast stands in for ", adopted, ", whose config is not in ",
                request.config_dir.string());
  }
  if (request.config_dir_was_named) return usual;

  const config::Layout& other =
      usual.layout == config::kSaltLayout ? config::kBundleLayout : config::kSaltLayout;
  if (!is_in_use(other.unit())) return usual;
  // A holdfast that was started by hand would leave its own master for the other's.
  if (!is_in_use(usual.layout.unit()) &&
      units::property(units::kOurUnit, "ActiveState") != "active") {
    return Minion{other, other.config_dir};
  }
  return fail("this machine has two minions. Name the one to switch, with -c ",
              usual.config_dir.string(), " or -c ", other.config_dir);
}

}  // namespace holdfast::adopt
