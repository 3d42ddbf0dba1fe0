#include "agent/cli/daemon_client.h"

#include <unistd.h>

#include <thread>
#include <utility>

#include "agent/cli/output.h"
#include "agent/config/config.h"
#include "agent/operator/control/control.h"

namespace holdfast::cli {

Result<Value> ask_daemon(const Arguments& arguments, std::string_view command, Value request,
                         Duration limit) {
  const config::Paths paths = config::Config::locate(arguments.config_dir);
  return control::call_daemon(control::control_socket_path(paths.run_dir), command,
                              std::move(request), limit);
}

void watch_daemon(const Arguments& arguments, std::string_view command,
                  const std::function<Value(const Value&)>& essence_of,
                  const std::function<std::string(const Value&)>& format) {
  const bool redraw = !arguments.json && isatty(STDOUT_FILENO) == 1;
  for (Value shown;; std::this_thread::sleep_for(500ms)) {
    const Result<Value> answer = ask_daemon(arguments, command, {}, 10s);
    const Value essence = answer ? essence_of(*answer) : answer.error().message;
    if (std::exchange(shown, essence) == essence && !redraw) continue;
    if (arguments.json) {
      print_json(answer ? *answer : Value::map({{"error", answer.error().message}}), true);
      continue;
    }
    const std::string text =
        answer ? format(*answer) : paint(answer.error().message, Colour::kRed) + '\n';
    print(redraw ? "\033[H\033[J" + text : text + '\n');
  }
}

int fail_to_ask(const Arguments& arguments, const Error& error) {
  return report_failure(arguments, error.message,
                        control::means_no_daemon(error) ? kExitNoDaemon : kExitFailed);
}

}  // namespace holdfast::cli
