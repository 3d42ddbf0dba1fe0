// What commands print with: JSON, tables, ages in words, and colour on a terminal.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "agent/cli/command.h"
#include "base/result.h"
#include "base/time.h"
#include "base/value.h"

namespace holdfast::cli {

enum class Colour { kNone, kGreen, kYellow, kRed, kDim, kBold };

// Whether standard output is a terminal that wants colour (see NO_COLOR and TERM=dumb).
bool colour_wanted();

// `text` with its control characters escaped, and coloured if colour is wanted.
std::string paint(std::string_view text, Colour colour = Colour::kNone);

struct Cell {
  // Implicit, so that a row can be a list of plain strings.
  // NOLINTBEGIN(google-explicit-constructor)
  Cell(std::string content, Colour tint = Colour::kNone) : text(std::move(content)), colour(tint) {}
  Cell(const char* content) : text(content) {}
  // NOLINTEND(google-explicit-constructor)

  std::string text;
  Colour colour = Colour::kNone;
};
using Row = std::vector<Cell>;

// Aligned columns, one line a row, under `headings` unless that is empty. Cells go through paint.
std::string format_table(const std::vector<std::string>& headings, const std::vector<Row>& rows);

// "850 ms", "42 s", "3 min 5 s", "2 h 10 min", "4 d 3 h".
std::string age_in_words(Duration age);

// "512 B", "1.5 KiB", "256 MiB".
std::string size_in_words(std::uint64_t bytes);

// These write to standard output and flush it.
void print(std::string_view text);
void print_json(const Value& value, bool one_line = false);

// Reports a failure, on standard error or with --json as {"error": message} on standard output,
// and returns `exit_code`.
int report_failure(const Arguments& arguments, std::string_view message,
                   int exit_code = kExitFailed);

}  // namespace holdfast::cli
