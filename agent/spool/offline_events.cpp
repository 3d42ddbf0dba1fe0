#include "agent/spool/offline_events.h"

#include <algorithm>
#include <cstdio>
#include <utility>

#include "agent/spool/message.h"
#include "agent/spool/sealer.h"
#include "agent/wire/msgpack.h"
#include "base/file.h"
#include "base/log.h"

namespace holdfast::spool::offline_events {
namespace {

// A file is named <number>-<uid>.event<format version>.
constexpr std::string_view kEventFileSuffix = ".event1";
constexpr std::string_view kEventFileLabel = "inbox";
// Numbers of one width sort by name. They are not times, which a stepped clock would reorder.
constexpr std::int64_t kFirstNumber = 1'000'000'000;

std::string inbox_of(const std::string& directory) { return directory + "/inbox"; }

std::vector<std::string> event_file_names(const std::string& directory) {
  auto names = list_directory(inbox_of(directory)).value_or(std::vector<std::string>());
  std::erase_if(names, [](const std::string& name) { return !name.ends_with(kEventFileSuffix); });
  return names;
}

}  // namespace

Result<> check(const Event& event) {
  if (event.tag.empty() || event.tag.size() > kMaxTagBytes) {
    return fail("the tag must have between 1 and ", kMaxTagBytes, " bytes");
  }
  // Salt's bus ends a tag at a blank line.
  const auto is_control = [](char letter) { return static_cast<unsigned char>(letter) < ' '; };
  if (!is_utf8(event.tag) || std::ranges::any_of(event.tag, is_control)) {
    return fail("the tag must be UTF-8 with no control characters");
  }
  if (!event.data.is_map()) {
    return fail("the data must be a JSON object, such as {\"ok\": true}");
  }
  if (const std::size_t size = wire::pack(event.data).size(); size > kMaxDataBytes) {
    return fail("the data has ", size, " bytes, more than the limit of ", kMaxDataBytes);
  }
  return {};
}

Result<> post(const std::string& directory, const Event& event) {
  for (const std::string& path : {directory, inbox_of(directory)}) {
    if (auto made = make_directories(path, 0700); !made) return made;
  }
  const auto sealer = Sealer::open(directory);
  if (!sealer) return fail(sealer.error().message);
  const std::vector<std::string> names = event_file_names(directory);
  if (names.size() >= kMaxEvents) {
    return fail(kMaxEvents, " events already wait in ", inbox_of(directory),
                " for holdfast to start");
  }
  const std::int64_t last =
      names.empty() ? 0 : parse_integer(split(names.back(), "-").front()).value_or(0);
  const Value stored = Value::map({{"tag", event.tag},
                                   {"data", event.data},
                                   {"uid", event.uid},
                                   {"time", moment_now().unix_seconds}});
  return create_file(cat(inbox_of(directory), '/', std::max(last + 1, kFirstNumber), '-', event.uid,
                         kEventFileSuffix),
                     sealer->seal(wire::pack(stored), kEventFileLabel).take_all(), 0600);
}

std::vector<StoredEvent> read(const std::string& directory, std::size_t limit) {
  std::vector<StoredEvent> found;
  const std::vector<std::string> names = event_file_names(directory);
  if (names.empty()) return found;
  const auto sealer = Sealer::open(directory);
  if (!sealer) return found;
  for (const std::string& name : names) {
    if (found.size() == limit) break;
    const std::string path = cat(inbox_of(directory), '/', name);
    const Result<std::string> sealed = read_file(path, 2 * kMaxDataBytes);
    if (!sealed && sealed.error().code != EFBIG) {
      log::error("leaving an event for later: ", sealed.error().message);
      continue;
    }
    Result<Value> stored =
        unpack_stored(sealer->unseal(sealed.value_or(""), kEventFileLabel).value_or(""));
    if (!stored) {
      log::error("the event in ", path, " cannot be read; the file is renamed to end in .damaged");
      std::ignore = std::rename(path.c_str(), (path + ".damaged").c_str());
      continue;
    }
    found.push_back({path,
                     {.tag = std::string((*stored)["tag"].text()),
                      .data = stored->take("data"),
                      .uid = std::string((*stored)["uid"].text())},
                     (*stored)["time"].as_int().value_or(0)});
  }
  return found;
}

}  // namespace holdfast::spool::offline_events
