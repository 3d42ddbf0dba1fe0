#include "agent/spool/failure.h"

#include <utility>

namespace holdfast::spool {

Value failure_of(const Value& job, Value arguments, std::string_view message) {
  Value failure = Value::map({{"cmd", "_return"}, {"jid", job["jid"]}, {"fun", job["fun"]}});
  failure.set("fun_args", std::move(arguments));
  for (const char* field : {"user", "master_id", "resource_id"}) {
    if (const Value* value = job.find(field)) failure.set(field, *value);
  }
  if (job["metadata"].is_map()) failure.set("metadata", job["metadata"]);
  failure.set("success", false);
  failure.set("retcode", 1);
  failure.set("return", message);
  failure.set("out", "nested");
  return failure;
}

}  // namespace holdfast::spool
