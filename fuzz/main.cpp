// One libFuzzer program for all targets. HOLDFAST_FUZZ_TARGET names the one to run; without it, the
// program writes each target's seeds to a directory of its name, and lists the names.
#include <algorithm>
#include <csignal>
#include <cstdint>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <iostream>

#include "base/log.h"
#include "fuzz/targets.h"

namespace {

void (*run_target)(std::string_view input) = nullptr;

void write_seeds(const holdfast::fuzz::Target& target) {
  const std::filesystem::path directory = target.name;
  std::filesystem::create_directories(directory);
  int number = 0;
  for (const std::string& seed : target.seeds) {
    std::ofstream(directory / holdfast::cat("seed-", ++number), std::ios::binary) << seed;
  }
  std::cout << target.name << '\n';
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming, concurrency-mt-unsafe): libFuzzer's names; no thread
// yet
extern "C" int LLVMFuzzerInitialize(int* /*argc*/, char*** /*argv*/) {
  const std::vector<holdfast::fuzz::Target> targets = holdfast::fuzz::targets();
  const char* name = std::getenv("HOLDFAST_FUZZ_TARGET");
  if (name == nullptr) {
    std::ranges::for_each(targets, write_seeds);
    std::exit(0);
  }
  const auto target = std::ranges::find(targets, name, &holdfast::fuzz::Target::name);
  if (target == targets.end()) {
    std::cerr << "there is no target " << name << '\n';
    std::exit(2);
  }
  run_target = target->run;
  std::ignore = std::signal(SIGPIPE, SIG_IGN);
  std::ignore = holdfast::log::configure({.stderr_level = holdfast::log::Level::kQuiet});
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  run_target({reinterpret_cast<const char*>(data), size});
  return 0;
}
// NOLINTEND(readability-identifier-naming, concurrency-mt-unsafe)
