// What `./dev fuzz` feeds. A target takes any bytes, and ends the process if a property breaks.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace holdfast::fuzz {

struct Target {
  std::string_view name;
  void (*run)(std::string_view input);
  // Well-formed inputs, from which the fuzzer finds its way.
  std::vector<std::string> seeds;
};

[[nodiscard]] std::vector<Target> wire_targets();
[[nodiscard]] std::vector<Target> local_targets();
[[nodiscard]] std::vector<Target> stored_targets();
[[nodiscard]] Target link_events_target();

[[nodiscard]] inline std::vector<Target> targets() {
  std::vector<Target> all = wire_targets();
  for (const Target& target : local_targets()) all.push_back(target);
  for (const Target& target : stored_targets()) all.push_back(target);
  all.push_back(link_events_target());
  return all;
}

}  // namespace holdfast::fuzz
