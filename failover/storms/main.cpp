#include <cmath>
#include <cstdio>
#include <optional>
#include <string_view>

#include "failover/storms/storm.h"

namespace holdfast::failover::storms {
namespace {

double rounded(double value) { return std::round(value * 100) / 100; }

bool show(const Setting& setting) {
  const Report report = simulate(setting);
  std::string text = cat(
      "## ", setting.minions, " minions, ", setting.cores, " cores, ",
      setting.tcp ? "TCP" : "ZeroMQ", setting.extension ? ", with" : ", without", " the extension",
      setting.paced ? "" : ", unpaced",
      "\n\n| | took | own work | sign-ins each | pillars each | false alarms | longest queue |\n",
      "|---|---|---|---|---|---|---|\n");
  for (const Storm& storm : report.storms) {
    text += cat("| ", storm.name, " | ", storm.not_back == 0 ? seconds_text(storm.took) : "never",
                " | ", seconds_text(storm.own_work), " | ", rounded(storm.sign_ins_each), " | ",
                rounded(storm.pillars_each), " | ", storm.false_alarms, " | ",
                seconds_text(storm.longest_queue), " |\n");
  }
  text += cat("\nAt rest: ", rounded(report.cores_for_probes), " cores, probes up to ",
              seconds_text(report.longest_probe_interval), " apart, ", report.false_alarms_at_rest,
              " false alarms.\n");
  const std::vector<std::string> broken = broken_promises(setting, report);
  for (const std::string& promise : broken) text += cat("BROKEN: ", promise, '\n');
  std::puts(text.c_str());
  (void)std::fflush(stdout);
  return broken.empty();
}

std::optional<Setting> parse(const std::vector<std::string_view>& words) {
  constexpr int64_t kMostMinions = 1'000'000;
  if (words.size() < 2) return std::nullopt;
  const int64_t minions = parse_integer(words[0]).value_or(0);
  const int64_t cores = parse_integer(words[1]).value_or(0);
  if (minions < 1 || minions > kMostMinions || cores < 1 || cores > kMostMinions) {
    return std::nullopt;
  }
  Setting setting{static_cast<size_t>(minions), static_cast<size_t>(cores)};
  for (size_t i = 2; i < words.size(); ++i) {
    if (words[i] != "tcp" && words[i] != "extension" && words[i] != "unpaced") return std::nullopt;
    setting.tcp = setting.tcp || words[i] == "tcp";
    setting.extension = setting.extension || words[i] == "extension";
    setting.paced = setting.paced && words[i] != "unpaced";
  }
  return setting;
}

int run(const std::vector<std::string_view>& words) {
  if (words.empty()) {
    bool held = true;
    for (const bool extension : {false, true}) {
      for (const Setting& setting :
           {Setting{1'000, 2, false, extension}, Setting{10'000, 16, false, extension},
            Setting{10'000, 16, true, extension}, Setting{100'000, 32, false, extension}}) {
        held = show(setting) && held;
      }
    }
    return held ? 0 : 1;
  }
  if (const std::optional<Setting> setting = parse(words)) return show(*setting) ? 0 : 1;
  (void)std::fputs("usage: holdfast-simulate-storms [MINIONS CORES [tcp] [extension] [unpaced]]\n",
                   stderr);
  return 2;
}

}  // namespace
}  // namespace holdfast::failover::storms

int main(int argc, char** argv) { return holdfast::failover::storms::run({argv + 1, argv + argc}); }
