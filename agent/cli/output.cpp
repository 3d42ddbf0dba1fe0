#include "agent/cli/output.h"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdio>
#include <cstdlib>

#include "base/json.h"

namespace holdfast::cli {
namespace {

std::string escaped(std::string_view text) { return printable(text, std::string::npos); }

std::size_t width_of(std::string_view text) {
  const auto starts_character = [](unsigned char byte) { return (byte & 0xc0U) != 0x80U; };
  return static_cast<std::size_t>(std::ranges::count_if(escaped(text), starts_character));
}

std::string_view from_environment(const char* name) {
  const char* value = std::getenv(name);  // NOLINT(concurrency-mt-unsafe): nothing sets one.
  return value != nullptr ? value : "";
}

// A reader that has gone away, or a full disk, cannot be told about it.
void write_to(std::FILE* stream, std::string_view text) {
  static_cast<void>(std::fwrite(text.data(), 1, text.size(), stream));
  static_cast<void>(std::fflush(stream));
}

}  // namespace

bool colour_wanted() {
  return isatty(STDOUT_FILENO) == 1 && from_environment("NO_COLOR").empty() &&
         from_environment("TERM") != "dumb";
}

std::string paint(std::string_view text, Colour colour) {
  constexpr std::array kCodes = {0, 32, 33, 31, 2, 1};  // In the order of Colour.
  if (colour == Colour::kNone || !colour_wanted()) return escaped(text);
  return cat("\033[", kCodes.at(static_cast<std::size_t>(colour)), "m", escaped(text), "\033[0m");
}

std::string format_table(const std::vector<std::string>& headings, const std::vector<Row>& rows) {
  std::vector<Row> lines;
  if (!headings.empty()) lines.emplace_back();
  for (const std::string& heading : headings) lines.front().emplace_back(heading, Colour::kBold);
  lines.insert(lines.end(), rows.begin(), rows.end());

  std::vector<std::size_t> widths;
  for (const Row& row : lines) {
    widths.resize(std::max(widths.size(), row.size()));
    for (std::size_t i = 0; i < row.size(); ++i)
      widths[i] = std::max(widths[i], width_of(row[i].text));
  }
  std::string table;
  for (const Row& row : lines) {
    std::size_t padding = 0;  // Held back, so that no line ends in spaces.
    for (std::size_t i = 0; i < row.size(); ++i) {
      if (!row[i].text.empty()) {
        table.append(std::exchange(padding, 0), ' ').append(paint(row[i].text, row[i].colour));
      }
      padding += widths[i] - width_of(row[i].text) + 2;
    }
    table += '\n';
  }
  return table;
}

std::string age_in_words(Duration age) {
  const auto in_two_units = [age](Duration large, std::string_view large_name, Duration small,
                                  std::string_view small_name) {
    const std::int64_t rest = age % large / small;
    return cat(age / large, " ", large_name, rest > 0 ? cat(" ", rest, " ", small_name) : "");
  };
  if (age <= 0s) return "0 s";
  if (age < 1s) return cat(age / 1ms, " ms");
  if (age < 1min) return cat(age / 1s, " s");
  if (age < 1h) return in_two_units(1min, "min", 1s, "s");
  if (age < 24h) return in_two_units(1h, "h", 1min, "min");
  return in_two_units(24h, "d", 1h, "h");
}

std::string size_in_words(std::uint64_t bytes) {
  constexpr std::array kUnits = {"B", "KiB", "MiB", "GiB", "TiB"};
  auto size = static_cast<double>(bytes);
  std::size_t unit = 0;
  for (; size >= 1024 && unit + 1 < kUnits.size(); ++unit) size /= 1024;
  return cat(std::round(size * 10) / 10, " ", kUnits.at(unit));
}

void print(std::string_view text) { write_to(stdout, text); }

void print_json(const Value& value, bool one_line) { print(format_json(value, one_line) + "\n"); }

int report_failure(const Arguments& arguments, std::string_view message, int exit_code) {
  if (arguments.json) {
    print_json(Value::map({{"error", message}}));
    return exit_code;
  }
  for (const std::string_view line : split(message, "\n")) {
    write_to(stderr, cat("holdfast: ", escaped(line), "\n"));
  }
  return exit_code;
}

}  // namespace holdfast::cli
