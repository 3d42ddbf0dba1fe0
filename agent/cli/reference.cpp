#include "agent/cli/reference.h"

#include "base/text.h"
#include "base/version.h"

namespace holdfast::cli {
namespace {

std::string markdown_row(const std::vector<std::string>& cells) {
  std::string row = "|";
  for (const std::string& cell : cells) {
    row += ' ';
    for (const char c : cell) row += c == '|' ? "\\|" : std::string(1, c);
    row += " |";
  }
  return row + "\n";
}

// Without backticks if `styled`: what they enclose is bold, and is never hyphenated.
std::string roff_text(std::string_view text, bool styled = true) {
  std::string roff = text.starts_with('.') || text.starts_with('\'') ? "\\&" : "";
  bool literal = false;
  for (const char c : text) {
    if (c == '`' && styled) {
      literal = !literal;
      roff += literal ? "\\fB" : "\\fR";
    } else if (c == '\\') {
      roff += "\\e";
    } else if (c == '\'') {
      roff += "\\(aq";
    } else {
      roff += c == '-' ? "\\-" : std::string(1, c);
    }
  }
  return roff;
}

std::string roff_entry(const Section& section, const std::vector<std::string>& row) {
  std::vector<std::string> details;
  for (std::size_t i = 1; i + 1 < row.size(); ++i) {
    if (!row[i].empty()) details.push_back(cat(to_lower(section.headings[i]), ": ", row[i]));
  }
  const std::string term =
      details.empty() ? row.front() : cat(row.front(), " (", join(details, ", "), ")");
  return cat(".TP\n", roff_text(term), "\n", roff_text(row.back()), "\n");
}

}  // namespace

std::string as_markdown(const Page& page) {
  std::string text =
      cat("# ", page.title,
          "\n\n<!-- Written by `./dev docs`. Edit the tables in agent/, not this file. -->\n");
  for (const Section& section : page.sections) {
    text += cat("\n## ", section.title, "\n");
    for (const std::string& paragraph : section.paragraphs) text += cat("\n", paragraph, "\n");
    if (!section.rows.empty()) {
      text += cat("\n", markdown_row(section.headings),
                  markdown_row(std::vector<std::string>(section.headings.size(), "---")));
    }
    for (const std::vector<std::string>& row : section.rows) text += markdown_row(row);
    if (!section.example.empty()) text += cat("\n```\n", section.example, "```\n");
  }
  return text;
}

std::string as_manual_page(const Page& page) {
  // No date, which would make one build differ from the next.
  std::string text =
      cat(".TH ", page.manual_name, " ", page.manual_section, " \"\" \"holdfast ", version(),
          "\"\n.nh\n.ad l\n.SH NAME\n", page.manual_name, " \\- ", page.summary, "\n");
  for (const Section& section : page.sections) {
    text += cat(".SH \"", roff_text(section.title), "\"\n");
    for (const std::string& paragraph : section.paragraphs)
      text += cat(roff_text(paragraph), "\n.PP\n");
    for (const std::vector<std::string>& row : section.rows) text += roff_entry(section, row);
    if (section.example.empty()) continue;
    text += ".PP\n.RS\n.EX\n";
    for (const std::string_view line : split(trim(section.example), "\n")) {
      text += roff_text(line, /*styled=*/false) + "\n";
    }
    text += ".EE\n.RE\n";
  }
  return text;
}

}  // namespace holdfast::cli
