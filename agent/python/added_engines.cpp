#include "agent/python/added_engines.h"

#include <memory>
#include <utility>

#include "agent/wire/msgpack.h"
#include "base/file.h"
#include "base/log.h"

namespace holdfast::python {

AddedEngines::AddedEngines(io::Loop& loop, std::string path)
    : path_(std::move(path)), mailbox_(loop) {
  usable_ = load();
  if (!usable_) log::error("engines that were added are not started: ", usable_.error().message);
}

Result<> AddedEngines::load() {
  const Result<std::string> bytes = read_file(path_, kMaxBytes);
  if (!bytes) return bytes.error().code == ENOENT ? Result<>() : pass_on(bytes);
  Value content = wire::unpack(*bytes).value_or(Value());
  if (content["version"].as_int() > kFormatVersion) {
    return fail(path_, " was written by a newer holdfast");
  }
  if (!content["engines"].is_map()) {
    return fail(path_, " is damaged; remove it and restart holdfast");
  }
  engines_ = content.take("engines");
  return {};
}

void AddedEngines::put(std::string name, Value options, std::function<void(Result<>)> done) {
  changes_.push_back({std::move(name), std::move(options), std::move(done)});
  if (changes_.size() == 1) write_next();
}

void AddedEngines::write_next() {
  const Change& change = changes_.front();
  Value engines = engines_;
  if (change.options.is_nil()) {
    engines.take(change.name);
  } else {
    engines.set(change.name, change.options);
  }
  std::string bytes = wire::pack(Value::map({{"version", kFormatVersion}, {"engines", engines}}));
  const auto outcome = std::make_shared<Result<>>(usable_);
  if (bytes.size() > kMaxBytes) {
    *outcome = fail("the options of added engines may take at most ", kMaxBytes, " bytes in all");
  }
  mailbox_.run_off_loop(
      [outcome, path = path_, bytes = std::move(bytes)] {
        if (*outcome) *outcome = make_directories(parent_directory(path), 0700);
        if (*outcome) *outcome = replace_file(path, bytes, 0600);
      },
      [this, outcome, engines = std::move(engines)] {
        if (*outcome) engines_ = engines;
        const auto done = std::move(changes_.front().done);
        changes_.pop_front();
        if (!changes_.empty()) write_next();
        done(*outcome);
      });
}

}  // namespace holdfast::python
