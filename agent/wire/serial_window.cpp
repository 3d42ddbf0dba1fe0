#include "agent/wire/serial_window.h"

#include <algorithm>

namespace holdfast::wire {

bool SerialWindow::admit(const std::string& key_id, uint64_t serial) {
  auto seen = std::find_if(keys_.begin(), keys_.end(),
                           [&](const Seen& candidate) { return candidate.key_id == key_id; });
  if (seen == keys_.end()) {
    if (keys_.size() == kKeysRemembered) keys_.pop_front();
    seen = keys_.insert(keys_.end(), Seen{key_id});
  }
  if (serial > seen->highest) {
    seen->behind <<= std::min<uint64_t>(serial - seen->highest, kWidth);
    seen->highest = serial;
  }
  const uint64_t distance = seen->highest - serial;
  if (distance >= kWidth || seen->behind[distance]) return false;
  seen->behind.set(distance);
  return true;
}

}  // namespace holdfast::wire
