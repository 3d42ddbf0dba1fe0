// How the daemon connected before a job had its say: the config, and copies of the key files. All
// that is here blocks.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "agent/config/config.h"
#include "agent/link/options.h"
#include "agent/trial/connection/job_times.h"
#include "base/fields.h"

namespace holdfast::trial {

using LinkOptionsOf = std::function<link::Options(const config::Config&)>;

// What jobs have changed since, each with a digest of how it is now: "config", and key files.
using JobsEdits = std::map<std::string, std::string>;
inline constexpr std::string_view kConfigEdit = "config";

// Who made a setting or a key file what it is. That stays so, whoever touches its file later.
struct Author {
  std::string digest;
  bool is_job = false;

  bool operator==(const Author&) const = default;
  HOLDFAST_FIELDS(author, digest, is_job)
};
using Authors = std::map<std::string, Author>;

struct Changes {
  JobsEdits edits;
  Authors authors;  // Of all that differs from what was accepted.
};

class Accepted {
 public:
  // `options` are those of `config`.
  Accepted(std::string directory, const config::Config& config, link::Options options);
  // Nothing if none was saved, or it can no longer be read. It is given `id`, whatever it had.
  [[nodiscard]] static std::optional<Accepted> load(const std::string& directory,
                                                    const std::string& id,
                                                    const LinkOptionsOf& options_of);

  // Copies the key files, and writes only what has changed.
  [[nodiscard]] Result<> save(const config::Snapshot& snapshot) const;
  // The minion's, and the pinned one, which saltutil.regen_keys removes too.
  [[nodiscard]] static Result<> forget_keys(const std::string& directory);

  // What is `known` counts before the times of the files.
  [[nodiscard]] Changes changes_in(const config::Config& now, const JobSpans& spans,
                                   const Changes& known) const;
  // While none of these changes, changes_in() has no news. This one does not block.
  [[nodiscard]] std::vector<std::string> paths_to_watch(const config::Config& now) const;
  // Has hold_back() leave the settings that a person has changed as they are `now`. False if they
  // do not go with the rest of what was accepted.
  [[nodiscard]] bool admit(const config::Config& now, const Authors& authors,
                           const LinkOptionsOf& options_of);
  // Takes those edits out of `options`. This one does not block.
  void hold_back(const JobsEdits& edits, link::Options& options) const;

 private:
  std::string directory_;
  config::Config::Settings settings_;  // Those that bear on connecting, set or not.
  std::map<std::string, std::string> file_digests_;
  link::Options options_;
  std::shared_ptr<const link::Options> with_persons_edits_;
};

}  // namespace holdfast::trial
