#include "agent/trial/guard/client.h"

#include <thread>

#include "agent/operator/control/control.h"
#include "agent/python/codec.h"
#include "base/clock.h"

namespace holdfast::guard {
namespace {

constexpr Duration kWaitForWatcher = 30s;
// A change that came later is judged first, and may take any time.
constexpr Duration kWaitForAnswer = 365 * 24h;

Result<Value> ask_for_watcher(const Places& places) {
  return control::call_daemon(control::control_socket_path(places.run_dir), "trial.watch");
}

// Only the time in which no watcher is there counts against `patience`.
Result<Value> ask_watcher(const Places& places, std::string_view command, const Value& arguments,
                          Duration patience) {
  Duration left = patience;
  for (Duration pause = 5ms;; pause = std::min<Duration>(2 * pause, 500ms)) {
    Result<Value> answer =
        control::call_daemon(places.socket(), command, arguments, kWaitForAnswer);
    if (answer) return answer;
    const MonoTime failed_at = mono_now();
    const Result<Value> asked = ask_for_watcher(places);
    std::this_thread::sleep_for(pause);
    left -= mono_now() - failed_at;
    if (left > 0s) continue;
    if (!asked) return pass_on(asked);
    return fail("the watcher of guards does not answer: see holdfast's log");
  }
}

}  // namespace

Result<Value> begin(const Places& places, Request& request) {
  Result<Value> daemon = ask_for_watcher(places);
  if (!daemon) return daemon;
  if (request.timeout == 0) request.timeout = (*daemon)["timeout"].as_double().value_or(0);
  return ask_watcher(places, "begin", python::encode(request), kWaitForWatcher);
}

Result<Value> finish(const Places& places, const Request& request, Ending ending) {
  return ask_watcher(places, "finish", python::encode(std::move(ending)),
                     from_seconds(request.timeout) + kWaitForWatcher);
}

}  // namespace holdfast::guard
