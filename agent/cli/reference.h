// The reference pages and the shell completion, written from the tables that the program runs on.
#pragma once

#include <string>
#include <vector>

#include "agent/cli/command.h"

namespace holdfast::cli {

// In any text, `this` is literal.
struct Section {
  std::string title;
  std::vector<std::string> paragraphs{};
  std::vector<std::string> headings{};
  std::vector<std::vector<std::string>> rows{};  // A term, any details, and a description.
  std::string example{};
};

struct Page {
  std::string title;
  std::string manual_name;
  int manual_section = 0;
  std::string summary;
  std::vector<Section> sections;
};

Page options_page();
Page commands_page(const std::vector<Command>& commands);

std::string as_markdown(const Page& page);
std::string as_manual_page(const Page& page);

std::string bash_completion(const std::vector<Command>& commands);

}  // namespace holdfast::cli
