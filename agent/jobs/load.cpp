#include "agent/jobs/load.h"

#include <algorithm>

#include "base/text.h"

namespace holdfast::jobs {
namespace {

constexpr size_t kMaxJidBytes = 200;

bool is_safe_jid(std::string_view jid) {
  const auto unsafe = [](unsigned char byte) { return byte < ' ' || byte == '/' || byte == 0x7f; };
  return !jid.empty() && jid.size() <= kMaxJidBytes && jid.front() != '.' &&
         std::ranges::none_of(jid, unsafe);
}

}  // namespace

bool is_job(const Value& load) {
  const bool names_function = load["fun"].as_string() != nullptr || !load["fun"].items().empty();
  return names_function && load.find("tgt") != nullptr && load.find("arg") != nullptr &&
         is_safe_jid(load["jid"].text());
}

std::string describe_job(const Value& load) {
  const Value& function = load["fun"];
  return cat(function.as_string() != nullptr ? printable(function.text()) : function.describe(),
             " (job ", printable(load["jid"].text()), ")");
}

bool is_probe(const Value& load) {
  const std::string_view function = load["fun"].text();
  return function == "test.ping" || function == "saltutil.find_job";
}

Value return_header(const Value& load) {
  Value header = Value::map(
      {{"cmd", "_return"}, {"jid", load["jid"]}, {"fun", load["fun"]}, {"fun_args", load["arg"]}});
  for (const char* key : {"user", "master_id"}) {
    if (const Value* value = load.find(key)) header.set(key, *value);
  }
  if (load["metadata"].as_map() != nullptr) header.set("metadata", load["metadata"]);
  return header;
}

Value successful_return(const Value& load, Value answer) {
  // Salt takes a map's `result` or `success` for the outcome, whichever function it comes from.
  const auto denies = [&answer](std::string_view key) {
    return answer.find(key) != nullptr && !answer[key].truthy();
  };
  const bool success = !denies("result") && !denies("success");
  Value result = return_header(load);
  result.set("success", success);
  result.set("retcode", success ? 0 : 1);
  result.set("return", std::move(answer));
  return result;
}

Value failed_return(const Value& load, std::string_view message) {
  Value result = return_header(load);
  result.set("success", false);
  result.set("retcode", 1);
  result.set("return", message);
  result.set("out", "nested");
  return result;
}

Value start_event_data(const Value& load, std::string_view id) {
  Value data = Value::map({{"id", id}});
  for (const char* key : {"jid", "fun", "tgt", "tgt_type", "user"}) data.set(key, load[key]);
  if (load["master_id"].truthy()) data.set("master_id", load["master_id"]);
  if (!load["metadata"].is_nil()) data.set("metadata", load["metadata"]);
  return data;
}

}  // namespace holdfast::jobs
