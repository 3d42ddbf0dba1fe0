#include "agent/cli/reference.h"
#include "agent/config/coerce.h"
#include "agent/config/groups.h"
#include "agent/config/salt_options.h"
#include "agent/config/words.h"

namespace holdfast::cli {
namespace {

std::vector<std::string> in_backticks(std::string_view words) {
  std::vector<std::string> literals;
  for (const std::string_view word : split(words, " ")) literals.push_back(cat("`", word, "`"));
  return literals;
}

Section table_of_options(std::string_view title, const config::Options& options) {
  Section section{.title = std::string(title),
                  .headings = {"Option", "Type", "Default", "Meaning"}};
  for (const config::Option& option : options) {
    std::string help(option.help);
    if (!option.choices.empty()) {
      help += cat(" One of ", config::list_in_words(join(in_backticks(option.choices), " ")), ".");
    }
    section.rows.push_back({cat("`", option.key, "`"), std::string(config::type_name(option.type)),
                            option.fallback.empty() ? "" : cat("`", option.fallback, "`"), help});
  }
  return section;
}

Section table_of_ignored() {
  Section section{
      "Salt options that are not acted on", {"Setting one gives a warning."}, {"Options", "Why"}};
  for (const config::Unsupported& entry : config::ignored_options()) {
    section.rows.push_back({join(in_backticks(entry.keys), ", "), std::string(entry.reason)});
  }
  return section;
}

std::string bad_values_paragraph() {
  std::vector<std::string> keys;
  for (const config::Area& area : config::areas()) {
    for (const config::Option& option : area.options) {
      const bool may_fail =
          option.type != config::Type::kFlag && !config::is_own_option(option.key);
      if (may_fail && config::is_strict(option.key)) keys.push_back(cat("`", option.key, "`"));
    }
  }
  return "One of Salt's options that is empty has its default, but an empty flag is off unless "
         "it is a guard. A value that cannot be used earns a warning, and the default. It stops "
         "the start only for holdfast's own options, and for these guards and essentials: " +
         join(keys, ", ") + ".";
}

Section files_section() {
  return {
      .title = "Files",
      .paragraphs =
          {"holdfast reads these from `/etc/salt`, or from the directory that `-c` names: "
           "`minion`, "
           "then `minion.d/*.conf`, then what `include` lists, then `holdfast.toml`. Each may be "
           "missing. An option in a later one replaces that in an earlier one, but the files of "
           "`minion.d`, or of one `include`, merge their maps and lists, as in Salt.",
           "In `holdfast.toml`, Salt's options keep their names and come first. holdfast's own "
           "sit in tables, and only there: `link.probe_timeout` is `probe_timeout` under `[link]`. "
           "`salt-call` does not read that file, so keep `master`, `id` and the directories in "
           "Salt's.",
           "A time may have a fraction, or a unit of its own: `250ms`, `30s`, `5m`, `2h`, `14d`. A "
           "size may too: `64MiB`. An option that is not listed here goes to Salt's Python, with "
           "its usual meaning. `holdfast check` shows what is in effect.",
           "A file may hold 8 MiB, nested 48 deep. A config may have 2,000 files, 32 MiB, includes "
           "16 deep, 20,000 options and 256 masters. Its values, with YAML's aliases expanded, may "
           "take 64 MiB of memory, which is about 300,000 of them, and one file may have 500,000 "
           "punctuation marks."},
      .example =
          "master_alive_interval = 2\n\n"
          "[link]\n"
          "probe_timeout = 0.5\n"};
}

Section groups_section() {
  Section section = table_of_options("Groups of masters", config::group_options());
  section.paragraphs = {
      "`[[group]]` tables in `holdfast.toml` take the place of `master`. The minion is connected "
      "to every group at once, and to one master in each."};
  section.example =
      "[[group]]\nname = \"site\"\nmasters = [\"salt1\", \"salt2\"]\nfailback = true\n\n"
      "[[group]]\nmasters = [\"central.example.com:4516\"]\n";
  return section;
}

}  // namespace

Page options_page() {
  Page page{
      "Options", "holdfast.toml", 5, "configuration of the holdfast minion", {files_section()}};
  page.sections.push_back({"Bad values", {bad_values_paragraph()}});
  for (const config::Area& area : config::areas()) {
    if (!area.options.empty()) page.sections.push_back(table_of_options(area.title, area.options));
  }
  page.sections.push_back(groups_section());
  page.sections.push_back(table_of_ignored());
  return page;
}

}  // namespace holdfast::cli
