#include "agent/cli/daemon_client.h"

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

int fail_to_ask(const Arguments& arguments, const Error& error) {
  return report_failure(arguments, error.message,
                        control::means_no_daemon(error) ? kExitNoDaemon : kExitFailed);
}

}  // namespace holdfast::cli
