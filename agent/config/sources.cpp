#include "agent/config/sources.h"

#include <glob.h>

#include <algorithm>
#include <cstdlib>
#include <set>
#include <span>
#include <system_error>
#include <utility>

#include "agent/config/paths.h"
#include "agent/config/text_file.h"
#include "agent/config/toml.h"
#include "agent/config/words.h"
#include "agent/config/yaml.h"

namespace holdfast::config {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t kMaxFiles = 2000;
constexpr std::size_t kMaxIncludeDepth = 16;
constexpr std::size_t kMaxTotalBytes = 4 * kMaxFileBytes;

// A dangling link, or a file that we may not look at, is there: its options must not be skipped.
bool may_exist(const fs::path& path) {
  std::error_code error;
  return fs::symlink_status(path, error).type() != fs::file_type::not_found;
}

// Nothing if a directory on the way cannot be listed.
std::optional<std::vector<std::string>> expand(const std::string& pattern, const fs::path& beside) {
  std::string full;
  if (!pattern.starts_with('/') && !pattern.starts_with('~')) {
    for (const char c : beside.parent_path().string() + "/") {
      if (std::string_view("*?[\\").find(c) != std::string_view::npos) full += '\\';
      full += c;
    }
  }
  full += pattern;
  glob_t found{};
  const auto is_fatal = [](const char* /*path*/, int error) {
    return error == ENOENT || error == ENOTDIR ? 0 : 1;
  };
  // NOLINTNEXTLINE(concurrency-mt-unsafe): only against changes to the environment and the locale.
  const int status = glob(full.c_str(), GLOB_TILDE | GLOB_NOSORT, is_fatal, &found);
  const std::span paths(found.gl_pathv, found.gl_pathc);
  std::vector<std::string> matches(paths.begin(), paths.end());
  globfree(&found);
  if (status != 0 && status != GLOB_NOMATCH) return std::nullopt;
  std::ranges::sort(matches);
  return matches;
}

// What a broken file still says about who and where the minion is. Without it, `holdfast reload`
// would take the default place, and might find another minion's daemon there.
std::string lines_that_locate(std::string_view text) {
  std::string kept;
  for (const std::string_view line : split(text, "\n")) {
    const std::string_view word = trim(line.substr(0, line.find_first_of(":=#")));
    const bool outermost = word.data() == line.data();
    if ((outermost && is_one_of(word, "id log_file")) ||
        is_one_of(word, "root_dir [paths] run_dir state_dir paths.run_dir paths.state_dir")) {
      kept += cat(trim(line), "\n");
    }
  }
  return kept;
}

// Salt writes this one file itself.
bool is_schedule_file(const std::string& path) { return path.ends_with("_schedule.conf"); }

using Parser = std::optional<Node> (*)(const std::string& text, const std::string& file,
                                       Findings& findings);

class SourceReader {
 public:
  // With `restoring` it reads what the snapshot holds, and else it fills it from the disk.
  SourceReader(Snapshot snapshot, bool restoring, Findings& findings)
      : snapshot_(std::move(snapshot)), restoring_(restoring), findings_(findings) {}

  Sources read() {
    Sources sources;
    const fs::path directory = snapshot_.directory;
    const fs::path main = snapshot_.main_file;
    if (exists(main)) sources.salt = read_yaml(main);

    // Only the main file can choose these two.
    const Node* chosen = sources.salt.find("default_include");
    const Node drop_ins = chosen != nullptr ? *chosen : plain_scalar("minion.d/*.conf");
    const Node* listed = sources.salt.find("include");
    const Node includes = listed != nullptr ? *listed : Node{};
    reading_.push_back(directory / "minion");
    replace_keys(sources.salt, read_includes(drop_ins, "default_include"));
    replace_keys(sources.salt, read_includes(includes, "include"));

    const fs::path own = directory / "holdfast.toml";
    if (exists(own)) sources.toml = read_options(own, parse_toml, findings_);
    sources.files = std::move(files_);
    sources.snapshot = std::move(snapshot_);
    sources.restored = restoring_;
    return sources;
  }

 private:
  [[nodiscard]] bool exists(const fs::path& path) const {
    return restoring_ ? snapshot_.files.contains(path) : may_exist(path);
  }

  std::string text_of(const fs::path& path, Decoding decoding, Findings& findings) {
    if (restoring_) return exists(path) ? snapshot_.files[path] : "";
    return snapshot_.files[path] = read_text_file(path, findings, decoding).value_or("");
  }

  std::optional<std::vector<std::string>> matches_of(const std::string& pattern) {
    const std::string name = cat(reading_.back().string(), ": ", pattern);
    auto found = expand(pattern, reading_.back());
    if (!restoring_) {
      if (found && !found->empty()) snapshot_.matches[name] = *found;
      return found;
    }
    std::set<std::string> paths;
    if (const auto kept = snapshot_.matches.find(name); kept != snapshot_.matches.end()) {
      paths.insert(kept->second.begin(), kept->second.end());
    }
    for (const std::string& path : found.value_or(std::vector<std::string>())) {
      if (is_schedule_file(path)) paths.insert(path);
    }
    return std::vector(paths.begin(), paths.end());
  }

  // Jobs go on changing the schedule, and what they add must outlast a restart.
  static void take_present_schedule(const fs::path& path, Node& options) {
    Findings ignored;
    const auto text = read_text_file(path, ignored, Decoding::kByParser);
    const std::optional<Node> present = text ? parse_yaml(*text, path, ignored) : std::nullopt;
    if (const Node* schedule = present ? present->find("schedule") : nullptr) {
      Node only = Node::empty_map();
      only.keys.push_back(plain_scalar("schedule"));
      only.items.push_back(*schedule);
      replace_keys(options, std::move(only));
    }
  }

  Node read_options(const fs::path& path, Parser parse, Findings& findings) {
    files_.push_back(path);
    const Decoding decoding = parse == parse_yaml ? Decoding::kByParser : Decoding::kNone;
    const std::string text = text_of(path, decoding, findings);
    total_bytes_ += text.size();
    std::optional<Node> options = parse(text, path, findings);
    Findings already_reported;
    if (!options) options = parse(lines_that_locate(text), path, already_reported);
    if (!options) options = Node::empty_map();
    tree_bytes_ += options->tree_bytes();
    check_totals(path);
    return std::move(*options);
  }

  void check_totals(const fs::path& path) {
    if (too_large_) return;
    std::string excess;
    if (files_.size() > kMaxFiles) excess = cat("more than ", kMaxFiles, " files");
    if (total_bytes_ > kMaxTotalBytes) excess = cat("more than ", kMaxTotalBytes >> 20U, " MiB");
    if (tree_bytes_ > kMaxTreeBytes) excess = "too many values, with its aliases expanded";
    too_large_ = !excess.empty();
    if (too_large_) findings_.error({path}, "", "with this file, the config has " + excess);
  }

  Node read_yaml(const fs::path& path) {
    const bool expendable = is_schedule_file(path);
    Findings aside;
    Node options = read_options(path, parse_yaml, expendable ? aside : findings_);
    findings_.tolerate(aside, "the file is skipped, as Salt skips it");
    if (expendable && restoring_) take_present_schedule(path, options);
    return options;
  }

  Node read_includes(const Node& patterns, std::string_view key) {
    Node combined = Node::empty_map();
    for (const Node& pattern : patterns.members()) {
      if (!pattern.truthy()) continue;
      if (!pattern.is_scalar()) {
        findings_.error(pattern.origin, key, "expected a path, not " + pattern.describe());
        continue;
      }
      const auto matches = matches_of(pattern.text);
      if (!matches) {
        findings_.error(pattern.origin.file.empty() ? Origin{reading_.back()} : pattern.origin, key,
                        "cannot list the directory of " + quote(pattern.text));
        continue;
      }
      if (matches->empty() && key == "include") {
        findings_.warn(pattern.origin, key, quote(pattern.text) + " matches no file");
      }
      for (const std::string& path : *matches) {
        if (!may_include(path, pattern.origin, key)) break;
        merge_keys(combined, read_included(path));
      }
    }
    return combined;
  }

  Node read_included(const fs::path& path) {
    Node options = read_yaml(path);
    if (const Node* nested = options.find("include")) {
      reading_.push_back(path);
      Node included = read_includes(*nested, "include");
      reading_.pop_back();
      replace_keys(options, std::move(included));
    }
    return options;
  }

  bool may_include(const fs::path& path, const Origin& origin, std::string_view key) {
    if (too_large_) return false;
    std::string cause;
    std::error_code error;
    if (!restoring_ && std::ranges::any_of(reading_, [&](const fs::path& open) {
          return fs::equivalent(open, path, error);
        })) {
      cause = path.string() + " includes itself";
    } else if (reading_.size() > kMaxIncludeDepth) {
      cause = "includes nest deeper than " + std::to_string(kMaxIncludeDepth);
    } else {
      return true;
    }
    findings_.error(origin, key, cause);
    return false;
  }

  Snapshot snapshot_;
  bool restoring_;
  Findings& findings_;
  std::vector<fs::path> reading_;  // The chain of files that led here.
  std::vector<std::string> files_;
  std::size_t total_bytes_ = 0;
  std::size_t tree_bytes_ = 0;
  bool too_large_ = false;
};

// Empty if the variable is unset.
fs::path file_named_by_variable() {
  const char* named = secure_getenv("SALT_MINION_CONFIG");
  return named != nullptr && *named != '\0' ? tidy_path(named) : fs::path();
}

}  // namespace

fs::path main_file(const fs::path& directory) {
  const fs::path named = file_named_by_variable();
  std::error_code error;
  const bool stands_in = directory == kDefaultDirectory && !named.empty() && may_exist(named) &&
                         !fs::is_directory(named, error);
  return stands_in ? named : directory / "minion";
}

Sources read_sources(const Snapshot& snapshot, Findings& findings) {
  return SourceReader(snapshot, true, findings).read();
}

Sources read_sources(const fs::path& directory, Findings& findings) {
  if (const fs::path named = file_named_by_variable();
      !named.empty() && named != main_file(directory)) {
    findings.warn({}, "SALT_MINION_CONFIG",
                  cat(quote(named.string()), " is not read, as in Salt: ",
                      directory == kDefaultDirectory ? "it is no file" : "a directory was named"));
  }
  Sources sources =
      SourceReader({.directory = directory, .main_file = main_file(directory)}, false, findings)
          .read();
  if (!sources.files.empty()) return sources;
  std::error_code error;
  if (fs::is_directory(directory, error) || directory == kDefaultDirectory) {
    findings.warn({directory}, "", "has no `minion` and no `holdfast.toml`; all is at its default");
  } else {
    findings.error({directory}, "", "is not a directory; -c names the one that holds the config");
  }
  return sources;
}

}  // namespace holdfast::config
