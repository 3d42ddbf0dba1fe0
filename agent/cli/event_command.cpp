#include <sys/stat.h>
#include <unistd.h>

#include <array>

#include "agent/cli/commands.h"
#include "agent/cli/daemon_client.h"
#include "agent/cli/output.h"
#include "agent/config/config.h"
#include "agent/daemon/spool_options.h"
#include "agent/operator/control/control.h"
#include "agent/spool/offline_events.h"
#include "base/file.h"
#include "base/json.h"

namespace holdfast::cli {
namespace {

// JSON can spell a value in several times the bytes that it packs to.
constexpr std::size_t kMaxEventInput = 8 * spool::offline_events::kMaxDataBytes;

Result<std::string> read_event_input() {
  std::string text;
  std::array<char, 16384> chunk{};
  while (text.size() <= kMaxEventInput) {
    const ssize_t got = read(STDIN_FILENO, chunk.data(), chunk.size());
    if (got == 0) return text;
    if (got < 0) return fail_errno("cannot read standard input");
    text.append(chunk.data(), static_cast<std::size_t>(got));
  }
  return fail("the data is longer than the limit of ", kMaxEventInput, " bytes of JSON");
}

Result<spool::Event> event_from(const Arguments& arguments) {
  const std::string given = arguments.text("data").value_or("{}");
  const Result<std::string> text = given == "-" ? read_event_input() : given;
  if (!text) return pass_on(text);
  Result<Value> data = parse_json(*text);
  if (!data) return pass_on(data);
  spool::Event event{
      .tag = arguments.text("tag").value_or(""), .data = std::move(*data), .uid = spool::new_uid()};
  if (const Result<> valid = spool::offline_events::check(event); !valid) return pass_on(valid);
  return event;
}

// With Salt's `user` option the spool is that user's, and so must be what we leave in it.
Result<> act_as_owner_of(const std::string& directory) {
  struct stat status {};
  if (geteuid() != 0 || stat(directory.c_str(), &status) != 0 || status.st_uid == 0) return {};
  if (setegid(status.st_gid) != 0 || seteuid(status.st_uid) != 0) {
    return fail_errno("cannot act as the owner of ", directory);
  }
  return {};
}

// Gives where the event now is. If the daemon took it but its answer was lost, it is in both
// places, and its uid keeps it from being sent twice.
Result<std::string> store_event(const Arguments& arguments, const spool::Event& event) {
  const Result<Value> answer =
      ask_daemon(arguments, "spool.event",
                 Value::map({{"tag", event.tag}, {"data", event.data}, {"uid", event.uid}}));
  if (answer) return (*answer)["durable"].truthy() ? "spool" : "memory";
  const config::Paths paths = config::Config::locate(arguments.config_dir);
  // Whoever could open the directory could take the daemon's lock on it.
  Result<> posted = make_directories(paths.state_dir, 0700);
  if (posted) posted = act_as_owner_of(paths.state_dir);
  if (posted) posted = spool::offline_events::post(spool_directory(paths), event);
  if (!posted) {
    return fail("the event was not stored: ", answer.error().message, ", and ",
                posted.error().message);
  }
  // A daemon that started in between has already looked into the inbox.
  std::ignore = ask_daemon(arguments, "spool.collect", {}, 1s);
  return "inbox";
}

int send_event(const Arguments& arguments) {
  const Result<spool::Event> event = event_from(arguments);
  if (!event) return report_failure(arguments, event.error().message, kExitUsage);
  const Result<std::string> place = store_event(arguments, *event);
  if (!place) return report_failure(arguments, place.error().message);
  if (arguments.json) {
    print_json(Value::map({{"uid", event->uid}, {"stored", *place}}));
  } else if (*place == "inbox") {
    print("No daemon answers. The event is stored, and will be sent once one runs.\n");
  } else if (*place == "memory") {
    print(
        "The spool cannot write to its disk. The event is lost if the daemon stops before it is "
        "sent.\n");
  }
  return kExitOk;
}

}  // namespace

Command event_command() {
  return {
      .name = "event",
      .summary = "Send an event to the masters through the spool, whether or not one is connected",
      .parameters = {{Parameter::Kind::kRequired, "tag", "The event's tag on the master's bus"},
                     {Parameter::Kind::kOptional, "data",
                      "A JSON object, or `-` to read one from standard input"}},
      .example = R"(holdfast event backup/done '{"ok": true}')",
      .exit_codes = {{kExitOk, "the event is stored, and need not have been sent yet"},
                     {kExitFailed, "it could not be stored"}},
      .run = send_event,
  };
}

}  // namespace holdfast::cli
