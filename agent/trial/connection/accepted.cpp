#include "agent/trial/connection/accepted.h"

#include <unistd.h>

#include <algorithm>

#include "agent/config/option.h"
#include "agent/config/snapshot.h"
#include "agent/wire/crypto.h"
#include "agent/wire/msgpack.h"
#include "base/file.h"

namespace holdfast::trial {
namespace {

// A bundle of authorities is the largest.
constexpr size_t kLargestCopy = size_t{4} << 20U;
constexpr std::string_view kAbsent = "absent";

config::Config::Settings connection_settings(const config::Config& config) {
  config::Config::Settings settings;
  const auto take = [&](std::string_view key) {
    settings[std::string(key)] = {config.value(key), config.origin(key)};
  };
  for (const std::string_view key :
       {"master", "master_port", "publish_port", "transport", "root_dir", "pki_dir",
        "source_address", "source_interface_name", "link.proxy"}) {
    take(key);
  }
  for (const config::Option& option : config::trust_options()) take(option.key);
  return settings;
}

// Calls visit(name, path) for each file that a connection reads; `path` may be changed.
template <typename Visit>
void each_key_file(link::Options& options, const Visit& visit) {
  link::KeyOptions& keys = options.keys;
  std::vector<std::string> names{std::string(link::kPrivateFile), std::string(link::kPublicFile),
                                 std::string(link::kPinFile)};
  if (!keys.signer_name.empty()) names.push_back(keys.signer_name + ".pub");
  for (const std::string& name : names) {
    std::string path = keys.path_of(name);
    visit(name, path);
    if (path != keys.path_of(name)) keys.elsewhere[name] = path;
  }
  if (std::optional<link::TlsOptions>& tls = options.sockets.tls) {
    if (!tls->certificate_file.empty()) visit("certfile", tls->certificate_file);
    if (!tls->key_file.empty()) visit("keyfile", tls->key_file);
    if (!tls->authorities.empty()) visit("ca_certs", tls->authorities);
  }
}

std::string digest_of(const Result<std::string>& content) {
  return content ? to_hex(wire::sha256(*content)) : std::string(kAbsent);
}

using FileDigests = std::map<std::string, std::string>;

FileDigests digests_of_files(const config::Config& config) {
  FileDigests digests;
  for (const auto& [path, text] : config.snapshot().files) digests[path] = wire::sha256(text);
  return digests;
}

// A setting is changed by an edit of the file that sets it, or of the one that did. If that file
// has come or gone, the edit may be of an `include`.
std::vector<std::string> causes_among(std::vector<std::string> files, const std::string& main_file,
                                      const FileDigests& before, const FileDigests& now) {
  const auto came_or_went = [&](const std::string& file) {
    return before.contains(file) != now.contains(file);
  };
  if (std::ranges::any_of(files, came_or_went)) files.push_back(main_file);
  std::erase_if(files, [&](const std::string& file) {
    return !came_or_went(file) && (!now.contains(file) || before.at(file) == now.at(file));
  });
  return files;
}

std::string snapshot_file(const std::string& directory) { return directory + "/config"; }

Result<config::Config> restore_config(const std::string& directory, const std::string& id,
                                      const config::Config::Settings& overrides = {}) {
  Result<config::Snapshot> snapshot = config::Snapshot::load(snapshot_file(directory));
  if (!snapshot) return pass_on(snapshot);
  snapshot->id = id;
  return config::Config::restore(*snapshot, overrides);
}

std::string copy_in(const std::string& directory, const std::string& name) {
  return cat(directory, "/key-", name.substr(name.rfind('/') + 1));
}

}  // namespace

Accepted::Accepted(std::string directory, const config::Config& config, link::Options options)
    : directory_(std::move(directory)),
      settings_(connection_settings(config)),
      file_digests_(digests_of_files(config)),
      options_(std::move(options)) {}

std::optional<Accepted> Accepted::load(const std::string& directory, const std::string& id,
                                       const LinkOptionsOf& options_of) {
  const auto config = restore_config(directory, id);
  if (!config) return std::nullopt;
  return Accepted(directory, *config, options_of(*config));
}

Result<> Accepted::save(const config::Snapshot& snapshot) const {
  const auto before = config::Snapshot::load(snapshot_file(directory_));
  if (!before && before.error().code == ENOTSUP) return pass_on(before);
  Result<> saved = make_directories(directory_, 0700);
  link::Options options = options_;
  each_key_file(options, [&](const std::string& name, const std::string& path) {
    const Result<std::string> content = read_file(path, kLargestCopy);
    if (!content) unlink(copy_in(directory_, name).c_str());
    if (!saved || !content ||
        digest_of(content) == digest_of(read_file(copy_in(directory_, name), kLargestCopy)))
      return;
    saved = replace_file(copy_in(directory_, name), *content, 0600);
  });
  return !saved || (before && *before == snapshot) ? saved
                                                   : snapshot.save(snapshot_file(directory_));
}

Result<> Accepted::forget_keys(const std::string& directory) {
  for (const std::string_view name : {link::kPrivateFile, link::kPinFile})
    unlink(copy_in(directory, std::string(name)).c_str());
  return sync_directory(directory);
}

Changes Accepted::changes_in(const config::Config& now, const JobSpans& spans,
                             const Changes& known) const {
  // Without masters that the config names, there is nothing to prove or to go back to.
  if (options_.groups.empty() || now.groups().empty()) return {};
  Changes changes;
  const auto was = [&known](const std::string& name, std::string_view digest) {
    return known.edits.contains(name) && known.edits.at(name) == digest;
  };
  const auto is_jobs = [&](const std::string& name, const std::string& digest,
                           const std::vector<std::string>& causes) {
    const auto seen = known.authors.find(name);
    const bool same = seen != known.authors.end() && seen->second.digest == digest;
    changes.authors[name] = same ? seen->second : Author{digest, spans.changed_by_a_job(causes)};
    return changes.authors[name].is_job;
  };

  const FileDigests files = digests_of_files(now);
  Value changed = Value::map();
  bool any_by_jobs = false;
  for (const auto& [key, setting] : connection_settings(now)) {
    const config::Setting& before = settings_.at(key);
    if (setting.value == before.value) continue;
    changed.set(key, setting.value);
    const std::vector<std::string> causes = causes_among(
        {setting.origin.file, before.origin.file}, now.paths().main_file, file_digests_, files);
    any_by_jobs = is_jobs(key, digest_of(wire::pack(setting.value)), causes) || any_by_jobs;
  }

  JobsEdits& edits = changes.edits;
  bool retired = false;
  link::Options options = options_;
  each_key_file(options, [&](const std::string& name, const std::string& path) {
    const std::string old = digest_of(read_file(copy_in(directory_, name), kLargestCopy));
    const std::string present = digest_of(read_file(path, kLargestCopy));
    if (old == kAbsent || old == present || name == link::kPublicFile) return;
    // To remove the minion's key and change no setting is to retire it, and what goes with it.
    const bool is_own = name == link::kPrivateFile;
    retired = retired || (is_own && present == kAbsent && !changed.truthy());
    if (retired && present == kAbsent) return;
    // We make a new one for the trial.
    if (is_own && was(name, kAbsent))
      edits[name] = kAbsent;
    else if (is_jobs(name, present, {path}) || was(name, present))
      edits[name] = present;
  });

  if (!changed.truthy()) return changes;
  const std::string digest = digest_of(wire::pack(changed));
  const std::string config(kConfigEdit);
  edits[config] = digest;
  // A person's new settings come with whatever keys there are.
  if (!any_by_jobs && !was(config, digest)) edits.clear();
  return changes;
}

std::vector<std::string> Accepted::paths_to_watch(const config::Config& now) const {
  std::vector<std::string> paths{now.paths().config_dir, now.paths().config_dir / "minion.d"};
  for (const std::string& file : now.files())
    paths.insert(paths.end(), {file, parent_directory(file)});
  link::Options options = options_;
  each_key_file(options,
                [&paths](const std::string&, const std::string& path) { paths.push_back(path); });
  return paths;
}

bool Accepted::admit(const config::Config& now, const Authors& authors,
                     const LinkOptionsOf& options_of) {
  with_persons_edits_.reset();
  config::Config::Settings persons = connection_settings(now);
  std::erase_if(persons, [&authors](const auto& setting) {
    const auto author = authors.find(setting.first);
    return author == authors.end() || author->second.is_job;
  });
  if (persons.empty()) return true;
  const Result<config::Config> both = restore_config(directory_, now.id(), persons);
  // The groups of holdfast.toml outrank `master`.
  if (!both || (persons.contains("master") && both->value("master") != now.value("master")))
    return false;
  with_persons_edits_ = std::make_shared<link::Options>(options_of(*both));
  return true;
}

void Accepted::hold_back(const JobsEdits& edits, link::Options& options) const {
  if (edits.contains(std::string(kConfigEdit))) {
    const link::Options& held = with_persons_edits_ ? *with_persons_edits_ : options_;
    options.groups = held.groups;
    options.sockets = held.sockets;
    options.keys = held.keys;
  }
  each_key_file(options, [&](const std::string& name, std::string& path) {
    if (edits.contains(name == link::kPublicFile ? std::string(link::kPrivateFile) : name))
      path = copy_in(directory_, name);
  });
}

}  // namespace holdfast::trial
