#include "agent/minion/profile_store.h"

#include "agent/wire/msgpack.h"
#include "base/file.h"
#include "base/log.h"

namespace holdfast::minion {
namespace {

constexpr int kProfilesVersion = 1;
constexpr size_t kMaxProfilesBytes = size_t{64} << 20U;

}  // namespace

ProfileStore::ProfileStore(io::Loop& loop, const std::string& state_dir, std::string id)
    : writer_(loop, "cannot keep grains for the next start"),
      path_(state_dir + "/profiles"),
      id_(std::move(id)) {
  Result<Value> stored = read_file(path_, kMaxProfilesBytes).and_then([](const auto& bytes) {
    return wire::unpack(bytes);
  });
  if (!stored) {
    if (stored.error().code != ENOENT)
      log::warning("ignoring ", path_, ": ", stored.error().message);
    return;
  }
  const int64_t version = (*stored)["version"].as_int().value_or(0);
  if (version > kProfilesVersion) {
    log::warning("ignoring ", path_, ": a newer release of holdfast wrote it");
    from_newer_release_ = true;
  }
  // A cloned machine brings the file of another minion.
  if (version == kProfilesVersion && (*stored)["id"].text() == id_ &&
      (*stored)["groups"].is_map()) {
    records_ = stored->take("groups");
  }
}

std::optional<Profile> ProfileStore::recall(const std::string& group) const {
  const Value* record = records_.find(group);
  return record != nullptr ? std::optional(from_record(*record)) : std::nullopt;
}

void ProfileStore::remember(const std::string& group, const Profile& profile) {
  Value record = to_record(profile);
  if (record == records_[group] && !writer_.failing()) return;
  records_.set(group, std::move(record));
  if (from_newer_release_) return;
  const Value content =
      Value::map({{"version", kProfilesVersion}, {"id", id_}, {"groups", records_}});
  writer_.submit(
      [path = path_, bytes = wire::pack(content)] { return replace_file(path, bytes, 0600); });
}

}  // namespace holdfast::minion
