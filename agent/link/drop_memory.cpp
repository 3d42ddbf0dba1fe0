#include "agent/link/drop_memory.h"

#include "agent/wire/msgpack.h"
#include "base/file.h"
#include "base/version.h"

namespace holdfast::link {
namespace {

constexpr int kDropsVersion = 1;
constexpr size_t kLargestDropsFile = size_t{1} << 20U;

// All on this side that decides whether a publish is taken.
std::string terms_of(const Options& options) {
  return cat(version(), options.keys.verify_publishes ? " signed" : "",
             options.keys.allow_sha1 ? " sha1 " : " ", options.sockets.max_message_bytes);
}

}  // namespace

DropMemory::DropMemory(io::Loop& loop, std::string path)
    : path_(std::move(path)), writer_(loop, "a restart will forget whose jobs are dropped") {
  const Result<std::string> bytes = read_file(path_, kLargestDropsFile);
  Value stored = bytes ? wire::unpack(*bytes).value_or(Value()) : Value();
  const int64_t format = stored["version"].as_int().value_or(0);
  from_newer_release_ = format > kDropsVersion;
  if (format == kDropsVersion && stored["masters"].is_map()) masters_ = stored.take("masters");
}

void DropMemory::note(const api::DropsEvent& event, const Options& options) {
  Value masters = masters_;
  masters.take(event.master);
  if (event.drops && event.drops->lasting) {
    masters.set(event.master, Value::map({{"reason", name_of(event.drops->fault.reason)},
                                          {"detail", event.drops->fault.detail},
                                          {"terms", terms_of(options)}}));
  }
  keep(std::move(masters));
}

void DropMemory::review(const Options& options) {
  Value masters = Value::map();
  for (const GroupSpec& group : options.groups) {
    for (const MasterSpec& master : group.masters) {
      const Value& alarm = masters_[master.name];
      if (alarm["terms"].text() == terms_of(options)) masters.set(master.name, alarm);
    }
  }
  // With `master_type: func` the masters are not known at first.
  if (!options.groups.empty()) keep(std::move(masters));
}

std::optional<api::Drops> DropMemory::recall(const std::string& master) const {
  const Value* alarm = masters_.find(master);
  if (alarm == nullptr) return std::nullopt;
  const bool unsupported = (*alarm)["reason"].text() == name_of(Reason::kUnsupportedAlgorithm);
  return api::Drops{{unsupported ? Reason::kUnsupportedAlgorithm : Reason::kPublishesDropped,
                     std::string((*alarm)["detail"].text())},
                    true};
}

void DropMemory::keep(Value masters) {
  if (masters == masters_) return;
  masters_ = std::move(masters);
  if (path_.empty() || from_newer_release_) return;
  const Value content = Value::map({{"version", kDropsVersion}, {"masters", masters_}});
  writer_.submit(
      [path = path_, bytes = wire::pack(content)] { return replace_file(path, bytes, 0600); });
}

}  // namespace holdfast::link
