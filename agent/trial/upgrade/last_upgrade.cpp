#include "agent/trial/upgrade/last_upgrade.h"

#include <memory>

#include "base/json.h"

namespace holdfast::upgrade {
namespace {

constexpr size_t kLargestObject = size_t{4} << 20U;

}  // namespace

Value read_object(const std::string& path) {
  Value object = read_file(path, kLargestObject).and_then(parse_json).value_or(Value());
  return object.is_map() ? std::move(object) : Value();
}

LastUpgrade::LastUpgrade(io::Loop& loop, std::string directory)
    : loop_(loop), directory_(std::move(directory)), mailbox_(loop) {
  read();
}

void LastUpgrade::read() {
  struct Found {
    bool pending = false;
    Value trial;
  };
  const auto found = std::make_shared<Found>();
  mailbox_.run_off_loop(
      [found, directory = directory_] {
        found->pending = path_exists(directory + kPendingFile);
        found->trial = read_object(directory + kTrialFile);
      },
      [this, found, number = ++reads_] {
        if (number != reads_) return;
        trial_ = std::move(found->trial);
        // Each upgrade restarts the daemon, so only a trial that is pending now can change.
        if (!found->pending) return watch_.reset();
        if (watch_) return;
        watch_.emplace(loop_, [this] { read(); });
        if (watch_->watch(directory_)) read();
      });
}

}  // namespace holdfast::upgrade
