// The format is a line with the version, a line with a checksum of the rest, and then fields, each
// as its length on a line, its bytes and a line break. A person can read the files in it.
#include "agent/config/snapshot.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>

#include "base/file.h"
#include "base/text.h"

namespace holdfast::config {
namespace {

constexpr std::string_view kSnapshotMark = "holdfast config, format ";
constexpr int kSnapshotVersion = 1;
// Twice what the files of a config may hold.
constexpr std::size_t kLargestSnapshot = std::size_t{64} << 20U;

// FNV-1a. It only has to notice a write that was cut short, or a bad sector.
std::string checksum_of(std::string_view bytes) {
  std::uint64_t sum = 0xcbf29ce484222325;
  for (const unsigned char byte : bytes) sum = (sum ^ byte) * 0x100000001b3;
  return std::to_string(sum);
}

std::string_view take_line(std::string_view& bytes) {
  const std::string_view line = bytes.substr(0, bytes.find('\n'));
  bytes.remove_prefix(std::min(line.size() + 1, bytes.size()));
  return line;
}

std::optional<std::vector<std::string>> take_fields(std::string_view& bytes, std::size_t count) {
  std::vector<std::string> fields;
  while (fields.size() < count) {
    const auto size = static_cast<std::size_t>(parse_integer(take_line(bytes)).value_or(-1));
    if (size >= bytes.size()) return std::nullopt;
    fields.emplace_back(bytes.substr(0, size));
    bytes.remove_prefix(size + 1);
  }
  return fields;
}

}  // namespace

std::string Snapshot::encode() const {
  std::string body;
  const auto add = [&body](std::string_view first, std::string_view second,
                           std::string_view third) {
    for (const std::string_view field : {first, second, third})
      body += cat(field.size(), '\n', field, '\n');
  };
  add(directory, main_file, id);
  for (const auto& [path, text] : files) add("file", path, text);
  for (const auto& [pattern, paths] : matches) {
    for (const std::string& path : paths) add("match", pattern, path);
  }
  return cat(kSnapshotMark, kSnapshotVersion, '\n', checksum_of(body), '\n', body);
}

Result<Snapshot> Snapshot::decode(std::string_view bytes) {
  const auto damaged = tl::unexpected(Error{"is damaged", EBADMSG});
  const std::string_view heading = take_line(bytes);
  if (!heading.starts_with(kSnapshotMark)) return damaged;
  const std::int64_t version = parse_integer(heading.substr(kSnapshotMark.size())).value_or(0);
  if (version > kSnapshotVersion) return tl::unexpected(Error{"is from a newer holdfast", ENOTSUP});
  const std::string_view checksum = take_line(bytes);
  if (version != kSnapshotVersion || checksum != checksum_of(bytes)) return damaged;

  const auto head = take_fields(bytes, 3);
  if (!head) return damaged;
  Snapshot snapshot{.directory = (*head)[0], .main_file = (*head)[1], .id = (*head)[2]};
  while (!bytes.empty()) {
    auto entry = take_fields(bytes, 3);
    if (!entry) return damaged;
    if ((*entry)[0] == "file") snapshot.files[(*entry)[1]] = std::move((*entry)[2]);
    if ((*entry)[0] == "match") snapshot.matches[(*entry)[1]].push_back(std::move((*entry)[2]));
  }
  return snapshot;
}

Result<> Snapshot::save(const std::string& path) const {
  return replace_file(path, encode(), 0600);
}

Result<Snapshot> Snapshot::load(const std::string& path) {
  const UniqueFd file(open(path.c_str(), O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC));
  struct stat status {};
  if (!file || fstat(file.get(), &status) != 0) return fail_errno("cannot read ", path);
  if (!S_ISREG(status.st_mode) || (status.st_uid != 0 && status.st_uid != geteuid()) ||
      (status.st_mode & (S_IWGRP | S_IWOTH)) != 0) {
    return tl::unexpected(Error{path + " could have been written by another user", EPERM});
  }
  // By the descriptor, since the directory may be another user's.
  const Result<std::string> bytes = read_file(cat("/proc/self/fd/", file.get()), kLargestSnapshot);
  if (!bytes) return fail(path, ": ", bytes.error().message);
  Result<Snapshot> snapshot = decode(*bytes);
  if (!snapshot) snapshot.error().message.insert(0, path + " ");
  return snapshot;
}

}  // namespace holdfast::config
