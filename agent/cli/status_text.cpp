#include "agent/cli/status_text.h"

#include <cmath>
#include <set>

#include "agent/cli/jobs_text.h"
#include "agent/operator/monitor/condition.h"

namespace holdfast::cli {
namespace {

Cell state_cell(const Value& master) {
  const std::string state(master["state"].text());
  if (master["dropping_publishes"].truthy()) return {"dropping jobs", Colour::kRed};
  if (state == "connected") return {state, Colour::kGreen};
  if (state == "standby") return {state, Colour::kDim};
  return {state, state == "waiting" ? Colour::kRed : Colour::kYellow};
}

std::string address_in_words(const Value& master) {
  if (master["proxy"].truthy()) return cat("via ", master["proxy"].text());
  const std::string_view address = master["address"].text();
  if (address.empty()) return "-";
  const bool v6 = address.find(':') != std::string_view::npos;
  return cat(v6 ? "[" : "", address, v6 ? "]:" : ":", master["port"].describe());
}

std::string round_trip_in_words(const Value& seconds) {
  const auto known = seconds.as_double();
  return known ? cat(std::round(*known * 10'000) / 10, " ms") : "-";
}

std::string masters_table(const Value::List& masters) {
  std::set<std::string_view> groups;
  for (const Value& master : masters) groups.insert(master["group"].text());
  // Plain hot/hot and plain failover need no word about groups.
  const bool show_groups = groups.size() > 1 && groups.size() < masters.size();

  std::vector<std::string> headings{"MASTER",     "STATE", "ADDRESS", "TRANSPORT",
                                    "ROUND TRIP", "FOR",   "REASON",  "NEXT ATTEMPT"};
  if (show_groups) headings.insert(headings.begin(), "GROUP");
  std::vector<Row> rows;
  std::string notes;
  for (const Value& master : masters) {
    const std::string name(master["name"].text());
    const Value& next = master["next_attempt_seconds"];
    Row row{name,
            state_cell(master),
            address_in_words(master),
            master["transport"].truthy() ? std::string(master["transport"].text()) : "-",
            round_trip_in_words(master["round_trip_seconds"]),
            seconds_in_words(master["for_seconds"]),
            std::string(master["reason"].text()),
            next.is_nil() ? "-" : "in " + seconds_in_words(next)};
    if (show_groups) row.insert(row.begin(), std::string(master["group"].text()));
    rows.push_back(std::move(row));
    if (!master["detail"].text().empty()) {
      notes += paint(cat(name, ": ", master["detail"].text())) + '\n';
    }
  }
  return format_table(headings, rows) + (notes.empty() ? "" : '\n' + notes);
}

void describe_traffic(const Value& status, std::vector<Row>& rows) {
  uint64_t sent = 0;
  uint64_t received = 0;
  for (const Value& master : status["masters"].items()) {
    sent += master["bytes_sent"].as_uint().value_or(0);
    received += master["bytes_received"].as_uint().value_or(0);
  }
  if (sent == 0) return;
  const bool metered = status["link_profile"].text() == "metered";
  rows.push_back({"traffic", cat(size_in_words(sent), " sent, ", size_in_words(received),
                                 " received", metered ? ", on a metered line" : "")});
}

void describe_jobs(const Value& jobs, std::vector<Row>& rows) {
  if (jobs.is_nil()) return;
  std::string line = cat(jobs["running"].describe(), " running");
  for (const char* phase : {"held", "queued", "parked", "finished", "lost"}) {
    if (jobs[phase].truthy()) line += cat(", ", jobs[phase].describe(), ' ', phase);
  }
  if (jobs["timed_out"].truthy()) line += cat(", ", jobs["timed_out"].describe(), " timed out");
  rows.push_back({"jobs", line});
  for (const Value& job : jobs["longest"].items()) {
    rows.push_back({"long job", {describe_long_job(job), Colour::kYellow}});
  }
}

void describe_spool(const Value& spool, std::vector<Row>& rows) {
  if (spool.is_nil()) return;
  std::string line = "empty";
  if (spool["messages"].truthy()) {
    line = cat(spool["messages"].describe(), " waiting (",
               size_in_words(spool["bytes"].as_uint().value_or(0)), "), the oldest for ",
               seconds_in_words(spool["oldest_seconds"]));
  }
  for (const auto& [reason, count] : spool["dropped"].entries()) {
    if (count.truthy()) line += cat("; ", count.describe(), " dropped (", reason.text(), ')');
  }
  rows.push_back({"spool", line});
  if (!spool["durable"].truthy()) {
    rows.push_back({"spool", {cat("not on disk: ", spool["problem"].text()), Colour::kRed}});
  }
  for (const Value& file : spool["set_aside"].items()) {
    rows.push_back({"spool", {cat("damaged and set aside: ", file.text()), Colour::kYellow}});
  }
}

void describe_workers(const Value::List& workers, std::vector<Row>& rows) {
  for (const Value& worker : workers) {
    std::string line = workers.size() > 1 ? cat(worker["group"].text(), ": ") : "";
    line += worker["state"].text();
    if (worker["salt_version"].truthy()) line += cat(", Salt ", worker["salt_version"].text());
    if (const double waited = worker["waiting_seconds"].as_double().value_or(0); waited >= 1) {
      line += cat(", waiting ", age_in_words(from_seconds(waited)), " for ",
                  worker["waiting_for"].text());
    }
    const bool broken = worker["problem"].truthy() && worker["state"].text() != "disabled";
    const Value& trouble = worker[broken ? "problem" : "warning"];
    if (trouble.truthy()) line += cat(": ", trouble.text());
    const Colour tint = trouble.truthy() ? Colour::kYellow : Colour::kNone;
    rows.push_back({"worker", {line, broken ? Colour::kRed : tint}});
  }
}

void describe_engines(const Value& status, const char* kind, std::vector<Row>& rows) {
  std::vector<std::string> well;
  for (const Value& entry : status[cat(kind, 's')].items()) {
    const std::string name(entry["name"].text());
    const std::string_view state = entry["state"].text();
    if (state == "failed") {
      rows.push_back({kind, {cat(name, " failed: ", entry["last_failure"].text()), Colour::kRed}});
    } else {
      well.push_back(state == "running" ? name : cat(name, " (", state, ')'));
    }
  }
  if (!well.empty()) rows.push_back({cat(kind, 's'), join(well, ", ")});
}

void describe_held_settings(const Value& settings, std::vector<Row>& rows) {
  if (!settings["trial"].truthy() || settings["state"].text() == "in_force") return;
  const bool undone = settings["state"].text() == "undone";
  rows.push_back({"trial",
                  {cat(settings["trial"]["name"].text(), ": ", settings["trial"]["comment"].text()),
                   undone ? Colour::kRed : Colour::kYellow}});
  rows.push_back({"", cat("The old settings are in force",
                          undone ? ", and the new are tried now and then" : "")});
}

// The open ones; and the last to end and the last upgrade, unless they were simply kept.
void describe_trials(const Value::List& trials, std::vector<Row>& rows) {
  for (const Value& trial : trials) {
    const bool open = trial["open"].truthy();
    const bool last = &trial == &trials.back() || monitor::is_of_an_upgrade(trial);
    if (!open && (!last || trial["state"].text() == "kept")) continue;
    rows.push_back({"trial",
                    {cat(trial["name"].text(), ": ", trial["comment"].text()),
                     trial["state"].text() == "cut_off" ? Colour::kRed : Colour::kYellow}});
  }
}

}  // namespace

std::string seconds_in_words(const Value& seconds) {
  const auto known = seconds.as_double();
  return known ? age_in_words(from_seconds(*known)) : "-";
}

void describe_refusal(std::string_view errors, std::string_view outcome, std::vector<Row>& rows) {
  constexpr std::size_t kErrorsShown = 5;
  const std::vector<std::string_view> lines = split(errors, "\n");
  for (std::size_t i = 0; i < std::min(lines.size(), kErrorsShown); ++i) {
    rows.push_back({"config", {cat(i == 0 ? outcome : "also", ": ", lines[i]), Colour::kRed}});
  }
}

std::vector<Row> describe_parts(const Value& status) {
  std::vector<Row> rows;
  describe_jobs(status["jobs"], rows);
  describe_spool(status["spool"], rows);
  describe_workers(status["workers"].items(), rows);
  describe_held_settings(status["connection_settings"], rows);
  describe_trials(status["trials"].items(), rows);
  describe_engines(status, "engine", rows);
  describe_engines(status, "beacon", rows);
  if (const Value& hooks = status["hooks"]; hooks["failures"].truthy()) {
    rows.push_back(
        {"hooks",
         {cat(hooks["failures"].describe(), " failed; the last: ", hooks["last_failure"].text()),
          Colour::kYellow}});
  }
  if (const Value& problem = status["config"]["problem"]; problem.truthy()) {
    describe_refusal(problem.text(),
                     status["config"]["refused_at"].text() == "start"
                         ? "the files were refused at the start; the last good config is in force"
                         : "the last reload was refused",
                     rows);
  }
  return rows;
}

std::string format_status(const Value& status) {
  const Value::List& masters = status["masters"].items();
  std::vector<Row> rows = describe_parts(status);
  describe_traffic(status, rows);
  const std::string parts = format_table({}, rows);
  return cat(paint(status["id"].text(), Colour::kBold),
             paint(cat(": holdfast ", status["version"].text(), ", pid ", status["pid"].describe(),
                       ", up ", seconds_in_words(status["uptime_seconds"]))),
             "\n\n", masters.empty() ? "No master is in use.\n" : masters_table(masters),
             parts.empty() ? "" : "\n", parts);
}

}  // namespace holdfast::cli
