#include "agent/trial/store.h"

#include <cstdio>

#include "agent/python/codec.h"
#include "agent/wire/msgpack.h"
#include "base/file.h"
#include "base/log.h"

namespace holdfast {

template <>
struct python::Codec<Duration> {
  static Value write(Duration from) { return from.count(); }
  static bool read(const Value& from, Duration& to, std::string& /*field*/) {
    to = Duration(from.as_int().value_or(0));
    // Sums of these must not overflow.
    return from.as_int() && to >= 0s && to < Duration::max() / 4;
  }
};

template <>
struct python::Codec<MonoTime> {
  static Value write(MonoTime from) { return from.time_since_epoch().count(); }
  static bool read(const Value& from, MonoTime& to, std::string& field) {
    Duration since{};
    const bool fits = Codec<Duration>::read(from, since, field);
    to = MonoTime(since);
    return fits;
  }
};

namespace trial {
namespace {

constexpr size_t kLargestStore = size_t{16} << 20U;

std::string trials_file(const std::string& directory) { return directory + "/trials"; }

}  // namespace

Result<std::vector<Trial>> read_trials(const std::string& directory) {
  const std::string path = trials_file(directory);
  const Result<std::string> bytes = read_file(path, kLargestStore);
  if (!bytes && bytes.error().code == ENOENT) return {};
  if (!bytes) return pass_on(bytes);
  Value content = wire::unpack(*bytes).value_or(Value());
  const int64_t version = content["version"].as_int().value_or(0);
  if (version > kStoreVersion) {
    return tl::unexpected(
        Error{cat(path, " is of a newer holdfast (format ", version, ')'), ENOTSUP});
  }
  auto trials = python::decode<std::vector<Trial>>(content.take("trials"));
  if (version < 1 || !trials) return tl::unexpected(Error{cat(path, " is damaged"), EBADMSG});
  return trials;
}

Result<std::vector<Trial>> open_trials(const std::string& directory) {
  Result<> made = make_directories(directory, 0700);
  if (made) made = sync_directory(parent_directory(directory));
  if (!made) return pass_on(made);
  auto trials = read_trials(directory);
  if (trials || trials.error().code != EBADMSG) return trials;
  const std::string path = trials_file(directory);
  if (std::rename(path.c_str(), (path + ".damaged").c_str()) != 0) return trials;
  log::error(path, " is damaged and set aside: a change that was on trial will not be undone");
  return {};
}

Result<> write_trials(const std::string& directory, std::vector<Trial> trials) {
  const Value content =
      Value::map({{"version", kStoreVersion}, {"trials", python::encode(std::move(trials))}});
  return replace_file(trials_file(directory), wire::pack(content), 0600);
}

}  // namespace trial
}  // namespace holdfast
