#include "agent/api/masters.h"

namespace holdfast::api {

std::string_view name_of(MasterState state) {
  switch (state) {
    case MasterState::kConnected:
      return "connected";
    case MasterState::kSuspect:
      return "suspect";
    case MasterState::kConnecting:
      return "connecting";
    case MasterState::kWaiting:
      return "waiting";
    case MasterState::kStandby:
      return "standby";
    case MasterState::kDraining:
      return "draining";
  }
  return "unknown";
}

}  // namespace holdfast::api
