#include "agent/python/master_function.h"

#include "base/clock.h"
#include "base/log.h"

namespace holdfast::python {

MasterFunction::MasterFunction(io::Loop& loop, Options options,
                               std::function<Result<>(const Value& names)> on_answer)
    : loop_(loop),
      options_(std::move(options)),
      on_answer_(std::move(on_answer)),
      backoff_({.first = 2s, .cap = 60s, .jitter = 0.5}),
      random_(static_cast<uint64_t>(wall_now().time_since_epoch().count())),
      next_call_(loop, [this] { call(); }) {
  next_call_.start(0s);
}

void MasterFunction::call() {
  const auto installation = find_installation(options_);
  if (!installation) return failed(installation.error().message);
  auto process = PythonProcess::start(
      loop_, *installation, "masters", start_message(options_),
      {.silence = options_.hang_timeout, .step = options_.start_timeout},
      {.on_message = PythonProcess::reading<protocol::MasterNames>(
           [this](const protocol::MasterNames& answer) { answered(encode(answer.masters)); }),
       .on_exit = [this](const std::string& how) { failed("it " + how); }});
  if (!process) return failed(process.error().message);
  process_ = std::move(*process);
  process_->watch();
}

void MasterFunction::answered(const Value& names) {
  process_.reset();
  if (const auto taken = on_answer_(names); !taken) return failed(taken.error().message);
  problem_.clear();
}

void MasterFunction::failed(const std::string& reason) {
  const std::string problem = "the function of master_type: func named no master: " + reason;
  if (problem != std::exchange(problem_, problem)) log::error(problem);
  process_.reset();
  next_call_.start(backoff_.next(random_));
}

}  // namespace holdfast::python
