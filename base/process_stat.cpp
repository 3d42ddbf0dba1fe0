#include "base/process_stat.h"

#include <unistd.h>

#include "base/file.h"
#include "base/text.h"

namespace holdfast {

ProcessStat process_stat(int64_t pid) {
  const std::string line = read_file(cat("/proc/", pid, "/stat"), 4096).value_or("");
  // The name, in parentheses, may hold anything. The state follows it.
  const size_t name_end = line.rfind(") ");
  if (name_end == std::string::npos) return {};
  const auto fields = split(std::string_view(line).substr(name_end + 2), " ");
  // By its number in proc(5), where the state is the third.
  const auto field = [&fields](size_t number) {
    return number - 3 < fields.size() ? parse_integer(fields[number - 3]).value_or(0) : 0;
  };
  return {.alive = fields[0] != "Z" && fields[0] != "X",
          .parent = static_cast<pid_t>(field(4)),
          .cpu_ticks = field(14) + field(15) + field(16) + field(17),
          .start_ticks = field(22)};
}

double seconds_of_ticks(int64_t ticks) {
  return static_cast<double>(ticks) / static_cast<double>(sysconf(_SC_CLK_TCK));
}

}  // namespace holdfast
