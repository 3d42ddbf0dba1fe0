// How the daemon connected before a job had its say: the config, and copies of the key files. All
// that is here blocks.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>

#include "agent/config/config.h"
#include "agent/link/options.h"
#include "agent/trial/connection/job_times.h"

namespace holdfast::trial {

using LinkOptionsOf = std::function<link::Options(const config::Config&)>;

// What jobs have changed since, each with a digest of how it is now: "config", and key files.
using JobsEdits = std::map<std::string, std::string>;
inline constexpr std::string_view kConfigEdit = "config";

class Accepted {
 public:
  // `options` are those of `config`.
  Accepted(std::string directory, const config::Config& config, link::Options options);
  // Nothing if none was saved for this minion, or it can no longer be read.
  [[nodiscard]] static std::optional<Accepted> load(const std::string& directory,
                                                    const std::string& id,
                                                    const LinkOptionsOf& options_of);

  // Copies the key files, and writes only what has changed.
  [[nodiscard]] Result<> save(const config::Snapshot& snapshot) const;
  [[nodiscard]] static Result<> forget_own_key(const std::string& directory);

  // An edit that is `known` stays a job's, whoever has touched its file since.
  [[nodiscard]] JobsEdits edits_of_jobs(const config::Config& now, const JobTimes& times,
                                        const JobsEdits& known) const;
  // Takes those edits out of `options`. This one does not block.
  void hold_back(const JobsEdits& edits, link::Options& options) const;

 private:
  std::string directory_;
  config::Config::Settings settings_;  // Those that bear on connecting, set or not.
  std::map<std::string, std::string> file_digests_;
  link::Options options_;
};

}  // namespace holdfast::trial
