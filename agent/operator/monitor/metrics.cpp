#include "agent/operator/monitor/metrics.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cstdlib>
#include <utility>

#include "base/beat.h"
#include "base/clock.h"
#include "base/file.h"

namespace holdfast::monitor {
namespace {

// One sample of `field` for the section, or for each entry of a section that is a list. A name that
// ends in _total is a counter.
struct Metric {
  std::string_view name;
  std::string_view section;
  std::string_view field;
  std::string_view help;
  // If set, the field is a word, which becomes this label of a sample of 1; or a map, whose keys
  // do.
  std::string_view label{};
};

constexpr auto kMetrics = std::to_array<Metric>({
    {"build_info", "", "version", "The release of the daemon.", "version"},
    {"uptime_seconds", "", "uptime_seconds", "How long the daemon has run."},
    {"connected", "", "connected", "Whether any master is connected."},
    {"master_connected", "masters", "connected", "Whether this master is connected."},
    {"master_state", "masters", "state", "The state of this master.", "state"},
    {"master_reason", "masters", "reason", "Why this master is, or is not, in use.", "reason"},
    {"master_state_seconds", "masters", "for_seconds",
     "How long it has, or has not, been connected."},
    {"master_round_trip_seconds", "masters", "round_trip_seconds", "The round trip of a probe."},
    {"master_sign_ins_total", "masters", "sign_ins", "Sign-ins with this master."},
    {"master_failed_attempts_total", "masters", "failed_attempts",
     "Attempts to connect that failed."},
    {"master_dropping_publishes", "masters", "dropping_publishes",
     "Whether this master is connected, but its jobs cannot be taken."},
    {"master_publishes_taken_total", "masters", "publishes_taken", "Publishes that were taken."},
    {"master_publishes_dropped_total", "masters", "publishes_dropped",
     "Publishes that could not be."},
    {"master_sent_bytes_total", "masters", "bytes_sent", "Bytes sent to it, with IP's headers."},
    {"master_received_bytes_total", "masters", "bytes_received", "Bytes received from it."},
    {"master_disconnects_total", "masters", "disconnects", "Connections lost to a fault."},
    {"master_clock_offset_seconds", "masters", "clock_offset_seconds",
     "How far our clock is ahead of this master's, by the ids of its jobs."},
    {"config_ok", "config", "ok", "Whether the config was accepted when it was last read."},
    {"config_problem", "config", "problem", "Why it was refused.", "problem"},
    {"log_dropped_lines_total", "log", "dropped_lines", "Lines that the log could not write."},
    {"hook_runs_total", "hooks", "runs", "Executable hooks started."},
    {"hook_failures_total", "hooks", "failures", "Executable hooks that failed or were refused."},
    {"jobs_running", "jobs", "running", "Jobs that are running."},
    {"jobs_queued", "jobs", "queued", "Jobs that wait for process_count_max."},
    {"jobs_finished_total", "jobs", "finished", "Jobs that have finished."},
    {"jobs_lost_total", "jobs", "lost", "Jobs that ended without a result."},
    {"jobs_timed_out_total", "jobs", "timed_out", "Jobs that were ended at their deadline."},
    {"jobs_running_long", "jobs", "running_long", "Jobs that have run far longer than is usual."},
    {"spool_durable", "spool", "durable", "Whether the spool can write to disk."},
    {"spool_messages", "spool", "messages", "Results and events that wait for a master."},
    {"spool_bytes", "spool", "bytes", "Their size."},
    {"spool_oldest_seconds", "spool", "oldest_seconds", "The age of the oldest of them."},
    {"spool_delivered_total", "spool", "delivered", "Results and events that a master confirmed."},
    {"spool_dropped_total", "spool", "dropped", "Results and events given up.", "reason"},
    {"worker_state", "workers", "state", "The state of a group's Python worker.", "state"},
    {"worker_failures_total", "workers", "failures", "Failures of a group's Python worker."},
    {"engine_state", "engines", "state", "The state of an engine.", "state"},
    {"engine_restarts_total", "engines", "restarts", "Restarts of an engine."},
    {"beacon_state", "beacons", "state", "The state of a beacon.", "state"},
    {"beacon_restarts_total", "beacons", "restarts", "Restarts of a beacon."},
});

std::string metric_label(std::string_view name, std::string_view text) {
  std::string label = cat(name, "=\"");
  for (const char character : printable(text, 1000)) {
    if (character == '"' || character == '\\') label += '\\';
    label += character;
  }
  return label + '"';
}

std::string metric_sample(std::string_view name, const std::vector<std::string>& labels,
                          const Value& value) {
  std::string number;
  if (const auto flag = value.as_bool()) {
    number = *flag ? "1" : "0";
  } else if (const auto whole = value.as_int()) {
    number = cat(*whole);
  } else if (const auto real = value.as_double()) {
    number = cat(*real);
  } else {
    return "";
  }
  return cat("holdfast_", name, '{', join(labels, ","), "} ", number, '\n');
}

std::string metric_samples(const Metric& metric, const Value& entry,
                           const std::vector<std::string>& labels) {
  const Value& field = entry[metric.field];
  if (metric.label.empty()) return metric_sample(metric.name, labels, field);
  std::string samples;
  const Value by_word = field.is_string() ? Value::map({{field, 1}}) : field;
  for (const auto& [word, value] : by_word.entries()) {
    std::vector<std::string> all = labels;
    all.push_back(metric_label(metric.label, word.text()));
    samples += metric_sample(metric.name, all, value);
  }
  return samples;
}

std::string metric_family(std::string_view name, std::string_view help, std::string_view samples) {
  if (samples.empty()) return "";
  return cat("# HELP holdfast_", name, ' ', help, "\n# TYPE holdfast_", name,
             name.ends_with("_total") ? " counter\n" : " gauge\n", samples);
}

// ext4 starts to write a file out as soon as it is renamed over another, but not for an exchange.
bool put_in_place(const std::string& temporary, const std::string& path) {
  struct stat old {};
  if (lstat(path.c_str(), &old) == 0 && S_ISREG(old.st_mode) &&
      renameat2(AT_FDCWD, temporary.c_str(), AT_FDCWD, path.c_str(), RENAME_EXCHANGE) == 0) {
    return unlink(temporary.c_str()) == 0;
  }
  return rename(temporary.c_str(), path.c_str()) == 0;
}

// Not synced: the file is stale after a power cut anyway, and flash is spared. The collector reads
// only names that end in .prom.
Result<> publish_metrics(const std::string& path, std::string_view text) {
  if (auto made = make_directories(parent_directory(path), 0755); !made) return made;
  std::string temporary = path + ".XXXXXX";
  const UniqueFd fd(mkostemp(temporary.data(), O_CLOEXEC));
  if (!fd) return fail_errno("cannot write ", path);
  if (fchmod(fd.get(), 0644) == 0 && write_all(fd.get(), text) && put_in_place(temporary, path)) {
    return {};
  }
  auto failure = fail_errno("cannot write ", path);
  unlink(temporary.c_str());
  return failure;
}

}  // namespace

std::string format_metrics(const Value& status, WallTime now) {
  // Several minions of one host can share a collector.
  const std::vector<std::string> minion{metric_label("minion", status["id"].text())};
  std::string text =
      metric_family("up", "Whether the daemon was running when it wrote this file.",
                    metric_sample("up", minion, !status["pid"].is_nil())) +
      metric_family("metrics_timestamp_seconds", "When this file was written.",
                    metric_sample("metrics_timestamp_seconds", minion, to_unix_seconds(now)));
  for (const Metric& metric : kMetrics) {
    const Value& section = metric.section.empty() ? status : status[metric.section];
    std::string samples = metric_samples(metric, section, minion);
    for (const Value& entry : section.items()) {
      std::vector<std::string> labels = minion;
      if (const Value* group = entry.find("group")) {
        labels.push_back(metric_label("group", group->text()));
      }
      // The entries of "masters" are labelled "master", and so on.
      if (const Value* name = entry.find("name")) {
        labels.push_back(
            metric_label(metric.section.substr(0, metric.section.size() - 1), name->text()));
      }
      samples += metric_samples(metric, entry, labels);
    }
    text += metric_family(metric.name, metric.help, samples);
  }
  return text;
}

MetricsFile::MetricsFile(io::Loop& loop, std::function<Value()> status)
    : status_(std::move(status)),
      writer_(loop, "the metrics are out of date"),
      news_(loop, 100ms, 5s, [this] { write(status_()); }),
      routine_(loop, [this] { write(status_()); }) {}

void MetricsFile::configure(MetricsOptions options) {
  const bool had_file = !std::exchange(options_, std::move(options)).file.empty();
  if (had_file || !options_.file.empty()) news_.prompt();
}

void MetricsFile::refresh() {
  if (!options_.file.empty()) news_.prompt();
}

void MetricsFile::stop() {
  if (!options_.file.empty()) write(Value::map({{"id", status_()["id"]}, {"connected", false}}));
  stopped_ = true;
}

void MetricsFile::write(const Value& status) {
  if (stopped_) return;
  if (!options_.file.empty()) routine_.start_at(next_beat(mono_now(), options_.interval));
  writer_.submit([path = options_.file, before = written_to_,
                  text = format_metrics(status, wall_now())]() -> Result<> {
    if (!before->empty() && *before != path) unlink(before->c_str());
    *before = path;
    return path.empty() ? Result<>() : publish_metrics(path, text);
  });
}

}  // namespace holdfast::monitor
