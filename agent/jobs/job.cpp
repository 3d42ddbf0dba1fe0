#include "agent/jobs/job.h"

#include <algorithm>
#include <array>

#include "agent/spool/failure.h"
#include "base/large_value.h"
#include "base/text.h"

namespace holdfast::jobs {
namespace {

constexpr size_t kMaxJidBytes = 200;
// A failure repeats the arguments of a job up to this size.
constexpr size_t kLightJobBytes = size_t{256} << 10U;

size_t memory_of(const Value& value) {
  if (const Value::Large* large = value.as_large()) return large->packed.size();
  size_t bytes = sizeof(Value) + value.text().size();
  if (const Value::Extension* extension = value.as_extension()) bytes += extension->data.size();
  for (const Value& item : value.items()) bytes += memory_of(item);
  for (const auto& [key, item] : value.entries()) bytes += memory_of(key) + memory_of(item);
  return bytes;
}

}  // namespace

Job::Job(Key key, spool::Destination origin, Value load, bool is_probe, std::optional<Terms> terms)
    : key_(std::move(key)),
      origin_(std::move(origin)),
      load_(std::move(load)),
      is_probe_(is_probe),
      terms_(std::move(terms)),
      bytes_(memory_of(load_)) {}

bool Job::controls_jobs() const {
  constexpr auto kNames =
      std::to_array<std::string_view>({"find_job", "running", "is_running", "signal_job",
                                       "term_job", "kill_job", "term_all_jobs", "kill_all_jobs"});
  constexpr std::string_view kModule = "saltutil.";
  return function().starts_with(kModule) &&
         std::ranges::count(kNames, function().substr(kModule.size())) != 0;
}

std::string Job::describe() const {
  return cat(function().empty() ? load_["fun"].describe() : printable(function()), " (job ",
             printable(key_.jid), ")");
}

Value Job::return_header() const {
  Value header = Value::map({{"cmd", "_return"}, {"jid", load_["jid"]}, {"fun", load_["fun"]}});
  header.set("fun_args", load_["arg"]);
  for (const char* key : {"user", "master_id"}) {
    if (const Value* value = load_.find(key)) header.set(key, *value);
  }
  if (load_["metadata"].is_map()) header.set("metadata", load_["metadata"]);
  return header;
}

Return Job::success(Value answer) const {
  // Salt takes a map's `result` or `success` for the outcome, whichever function it comes from.
  const auto denies = [&answer](std::string_view key) {
    return answer.find(key) != nullptr && !answer[key].truthy();
  };
  const bool succeeded = !denies("result") && !denies("success");
  Value result = return_header();
  result.set("success", succeeded);
  result.set("retcode", succeeded ? 0 : 1);
  result.set("return", std::move(answer));
  return {std::move(result)};
}

Return Job::failure(std::string_view message) const {
  return {
      spool::failure_of(load_, bytes_ <= kLightJobBytes ? load_["arg"] : Value::list(), message)};
}

Value Job::start_event_data(std::string_view minion_id) const {
  Value data = Value::map({{"id", minion_id}});
  for (const char* key : {"jid", "fun", "tgt", "tgt_type", "user"}) data.set(key, load_[key]);
  if (load_["master_id"].truthy()) data.set("master_id", load_["master_id"]);
  if (!load_["metadata"].is_nil()) data.set("metadata", load_["metadata"]);
  return data;
}

bool is_safe_jid(std::string_view jid) {
  const auto unsafe = [](unsigned char byte) { return byte < ' ' || byte == '/' || byte == 0x7f; };
  return !jid.empty() && jid.size() <= kMaxJidBytes && jid.front() != '.' &&
         std::ranges::none_of(jid, unsafe);
}

bool is_job(const Value& load) {
  const bool names_function = load["fun"].is_string() || !load["fun"].items().empty();
  return names_function && load.find("tgt") != nullptr && load.find("arg") != nullptr &&
         is_safe_jid(load["jid"].text());
}

bool is_probe_function(std::string_view function) {
  return function == "test.ping" || function == "saltutil.find_job";
}

}  // namespace holdfast::jobs
