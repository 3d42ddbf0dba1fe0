#include <algorithm>
#include <array>
#include <iterator>

#include "agent/cli/commands.h"
#include "agent/cli/daemon_client.h"
#include "agent/cli/output.h"

namespace holdfast::cli {
namespace {

constexpr std::int64_t kDefaultSpoolRows = 100;
// Dropping a full spool is one transaction over all of it.
constexpr Duration kSpoolPatience = 5min;

std::vector<ExitCode> spool_exit_codes(std::string on_failure) {
  return {{kExitOk, "it is done"},
          {kExitFailed, std::move(on_failure)},
          {kExitNoDaemon, "no daemon runs"}};
}

std::string destination_in_words(const Value& message) {
  if (!message["master"].is_nil()) return std::string(message["master"].text());
  return message["group"].is_nil() ? "any master" : cat("group ", message["group"].text());
}

std::string waiting_in_words(const Value& message) {
  if (const auto retry_in = message["retry_in_seconds"].as_double()) {
    return cat("refused, next try in ", age_in_words(from_seconds(*retry_in)));
  }
  return message["copied"].truthy() ? "waiting, copied to another master" : "waiting";
}

Row spool_row(const Value& message) {
  const Value& subject = message[message["jid"].is_nil() ? "tag" : "jid"];
  return {
      message["id"].describe(),
      std::string(message["kind"].text()),
      std::string(subject.text()),
      destination_in_words(message),
      size_in_words(message["bytes"].as_uint().value_or(0)),
      age_in_words(from_seconds(message["age_seconds"].as_double().value_or(0))),
      {waiting_in_words(message), message["refusals"].truthy() ? Colour::kYellow : Colour::kNone}};
}

std::string spool_table(const Value::List& messages) {
  std::vector<Row> rows;
  rows.reserve(messages.size());
  for (const Value& message : messages) rows.push_back(spool_row(message));
  return format_table({"ID", "KIND", "JID OR TAG", "TO", "SIZE", "AGE", "STATE"}, rows);
}

Result<std::int64_t> whole_number(std::string_view what, const std::string& text) {
  const std::optional<std::int64_t> number = parse_integer(text);
  if (!number || *number < 0)
    return fail(what, " must be a whole number, not '", printable(text), "'");
  return *number;
}

int list_spool(const Arguments& arguments) {
  const auto limit =
      whole_number("--limit", arguments.text("limit").value_or(cat(kDefaultSpoolRows)));
  if (!limit) return report_failure(arguments, limit.error().message, kExitUsage);
  Value request = Value::map({{"master", arguments.text("master").value_or("")}});
  Value::List messages;
  bool more = true;
  while (more && (*limit == 0 || std::ssize(messages) < *limit)) {
    if (*limit != 0) request.set("limit", *limit - std::ssize(messages));
    if (!messages.empty()) request.set("after", messages.back()["id"]);
    const Result<Value> page = ask_daemon(arguments, "spool.list", request);
    if (!page) return fail_to_ask(arguments, page.error());
    std::ranges::copy((*page)["messages"].items(), std::back_inserter(messages));
    more = (*page)["more"].truthy();
  }
  if (arguments.json) {
    print_json(Value::map({{"messages", messages}, {"more", more}}));
  } else if (messages.empty()) {
    print("Nothing waits for a master.\n");
  } else {
    print(spool_table(messages) + (more ? "There are more; --limit 0 lists them all.\n" : ""));
  }
  return kExitOk;
}

int show_message(const Arguments& arguments) {
  const auto id = whole_number("ID", arguments.text("id").value_or(""));
  if (!id) return report_failure(arguments, id.error().message, kExitUsage);
  const Result<Value> message =
      ask_daemon(arguments, "spool.show", Value::map({{"id", *id}}), kSpoolPatience);
  if (!message) return fail_to_ask(arguments, message.error());
  if (!arguments.json) print(spool_table({*message}) + "\n");
  print_json(arguments.json ? *message : (*message)["load"]);
  return kExitOk;
}

int drop_messages(const Arguments& arguments) {
  Value ids = Value::list();
  for (const std::string& text : arguments.texts("id")) {
    const auto id = whole_number("ID", text);
    if (!id) return report_failure(arguments, id.error().message, kExitUsage);
    ids.push(*id);
  }
  const std::string master = arguments.text("master").value_or("");
  const std::array choices{ids.truthy(), !master.empty(), arguments.has("all")};
  if (std::ranges::count(choices, true) != 1) {
    return report_failure(arguments, "say what to drop: ids, or --master NAME, or --all",
                          kExitUsage);
  }
  const Result<Value> answer =
      ask_daemon(arguments, "spool.drop",
                 Value::map({{"ids", ids}, {"master", master}, {"all", arguments.has("all")}}),
                 kSpoolPatience);
  if (!answer) return fail_to_ask(arguments, answer.error());
  if (arguments.json) {
    print_json(*answer);
  } else {
    const std::int64_t dropped = (*answer)["dropped"].as_int().value_or(0);
    print(cat("Dropped ", dropped, dropped == 1 ? " message.\n" : " messages.\n"));
  }
  return kExitOk;
}

}  // namespace

std::vector<Command> spool_commands() {
  using Kind = Parameter::Kind;
  return {
      {.name = "spool",
       .summary = "Look at, or drop, the results and events that wait for a master",
       .example = "holdfast spool list"},
      {.name = "spool list",
       .summary = "List what waits for a master, oldest first",
       .parameters = {{Kind::kValue, "master", "Only what is for this master or group", "NAME"},
                      {Kind::kValue, "limit", "At most this many; 100 unless given, 0 for all",
                       "N"}},
       .example = "holdfast spool list --master salt2.example.com",
       .exit_codes = spool_exit_codes("the daemon did not answer"),
       .run = list_spool},
      {.name = "spool show",
       .summary = "Show one waiting message with its content, which may hold secrets",
       .parameters = {{Kind::kRequired, "id", "As `spool list` gives it"}},
       .example = "holdfast spool show 42",
       .exit_codes = spool_exit_codes("there is no such message"),
       .run = show_message},
      {.name = "spool drop",
       .summary = "Give up waiting messages for good. The master is told how many",
       .parameters = {{Kind::kRest, "id", "As `spool list` gives them"},
                      {Kind::kValue, "master", "All that is for this master or group", "NAME"},
                      {Kind::kSwitch, "all", "Everything"}},
       .example = "holdfast spool drop 42 43",
       .exit_codes = spool_exit_codes("one of the ids is unknown, and nothing was dropped"),
       .run = drop_messages},
  };
}

}  // namespace holdfast::cli
