#include "agent/cli/jobs_text.h"

#include "agent/cli/output.h"
#include "agent/cli/status_text.h"

namespace holdfast::cli {
namespace {

// "state 3 of 20, pkg.installed nginx in web.init, for 42 s"
std::string state_in_words(const Value& progress) {
  std::string text = cat("state ", progress["number"].describe(), " of ",
                         progress["total"].describe(), ", ", progress["function"].text());
  if (progress["id"].truthy()) text += cat(' ', progress["id"].text());
  if (progress["sls"].truthy()) text += cat(" in ", progress["sls"].text());
  return cat(text, ", for ", seconds_in_words(progress["seconds"]));
}

std::string progress_in_words(const Value& progress) {
  if (const auto bytes = progress["output_bytes"].as_uint()) {
    return size_in_words(*bytes) + " written";
  }
  std::string text = progress["number"].is_nil() ? "" : state_in_words(progress);
  if (const auto bytes = progress["transfer"]["bytes"].as_uint()) {
    const auto total = progress["transfer"]["total_bytes"].as_uint();
    text += cat(text.empty() ? "" : "; ", size_in_words(*bytes),
                total ? " of " + size_in_words(*total) : "", " downloaded");
  }
  if (progress["waits_for_master"].truthy()) {
    text += cat(text.empty() ? "" : "; ", "waiting for a master");
  }
  return text;
}

Row job_row(const Value& job) {
  const std::string state(job["state"].text());
  const std::string_view reason = job["reason"].text();
  const bool failed = state == "lost" || state == "not run" || reason == "timed_out";
  const bool well = (state == "running" && !job["long"].truthy()) || state == "finished";
  std::string why = cat(reason, ": ", job["detail"].text());
  if (job["progress"].is_map()) {
    why = (job["master"].is_nil() ? why + "; " : "") + progress_in_words(job["progress"]);
  }
  if (job["long"].truthy()) why += "; far longer than is usual";
  return {std::string(job["jid"].text()),
          job["fun"].is_string() ? std::string(job["fun"].text()) : job["fun"].describe(),
          {state, failed ? Colour::kRed : (well ? Colour::kGreen : Colour::kYellow)},
          seconds_in_words(job["age_seconds"]),
          job["pid"].is_nil() ? "-" : job["pid"].describe(),
          why};
}

}  // namespace

std::string format_jobs(const Value& answer, bool with_ended) {
  std::vector<Row> rows;
  if (with_ended) {
    for (const Value& job : answer["ended"].items()) rows.push_back(job_row(job));
  }
  for (const Value& job : answer["jobs"].items()) rows.push_back(job_row(job));
  return rows.empty() ? "No job runs or waits.\n"
                      : format_table({"JID", "FUNCTION", "STATE", "AGE", "PID", "WHY"}, rows);
}

std::string describe_long_job(const Value& job) {
  std::string line = cat(job["fun"].text(), " (job ", job["jid"].text(), ") has run for ",
                         seconds_in_words(job["seconds"]));
  if (job["usual_seconds"].truthy()) {
    line += cat(", where ", seconds_in_words(job["usual_seconds"]), " is usual");
  }
  return job["progress"].is_map() ? cat(line, ": ", progress_in_words(job["progress"])) : line;
}

}  // namespace holdfast::cli
