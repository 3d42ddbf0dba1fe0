#include "base/io/background_writer.h"

#include <memory>
#include <utility>

#include "base/log.h"

namespace holdfast::io {

BackgroundWriter::BackgroundWriter(Loop& loop, std::string loss)
    : loss_(std::move(loss)), mailbox_(loop) {}

void BackgroundWriter::submit(Write write) {
  if (std::exchange(writing_, true)) {
    waiting_ = std::move(write);
    return;
  }
  const auto outcome = std::make_shared<Result<>>();
  const auto done = [this, outcome] {
    writing_ = false;
    if (!*outcome && !failing_) log::warning(loss_, ": ", outcome->error().message);
    failing_ = !*outcome;
    if (waiting_) submit(std::exchange(waiting_, nullptr));
  };
  mailbox_.run_off_loop([outcome, write = std::move(write)] { *outcome = write(); }, done);
}

}  // namespace holdfast::io
