// A published job, and the returns that can end it.
#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "agent/jobs/terms.h"
#include "agent/spool/types.h"
#include "base/value.h"

namespace holdfast::jobs {

using Key = spool::JobKey;

// The `_return` load of a job; nil for one that returns nothing on purpose.
struct Return {
  Value load;
};

class Job {
 public:
  // A probe is test.ping or saltutil.find_job. It asks about this moment, so it never waits behind
  // other jobs; and a late answer is worth nothing, so it stays out of the spool.
  Job(Key key, spool::Destination origin, Value load, bool is_probe = false,
      std::optional<Terms> terms = std::nullopt);

  [[nodiscard]] const Key& key() const { return key_; }
  [[nodiscard]] const spool::Destination& origin() const { return origin_; }
  [[nodiscard]] bool is_probe() const { return is_probe_; }
  // Only of a job that may wait.
  [[nodiscard]] const std::optional<Terms>& terms() const { return terms_; }
  // Whether its master would take it back, and send it again.
  [[nodiscard]] bool may_be_deferred() const { return terms_ && terms_->lifetime; }
  // It lists or ends other jobs, so it must not queue behind them.
  [[nodiscard]] bool controls_jobs() const;
  // As published, for Salt's Python and Salt's files.
  [[nodiscard]] const Value& load() const { return load_; }
  // Empty for a job of several functions.
  [[nodiscard]] std::string_view function() const { return load_["fun"].text(); }
  [[nodiscard]] const Value::List& arguments() const { return load_["arg"].items(); }
  // What it takes in memory.
  [[nodiscard]] size_t bytes() const { return bytes_; }
  // For log lines: "cmd.run (job 2026...)". Never the arguments, which may be secret.
  [[nodiscard]] std::string describe() const;

  // A `_return` load, less `return`, `retcode` and `success`.
  [[nodiscard]] Value return_header() const;
  [[nodiscard]] Return success(Value answer) const;
  [[nodiscard]] Return failure(std::string_view message) const;
  // The data of `salt/job/<jid>/start/<id>`.
  [[nodiscard]] Value start_event_data(std::string_view minion_id) const;

 private:
  Key key_;
  spool::Destination origin_;
  Value load_;
  bool is_probe_;
  std::optional<Terms> terms_;
  size_t bytes_;
};
using JobPtr = std::shared_ptr<const Job>;

// Whether it has what every job needs, and a jid that is safe in a file name and an event tag.
[[nodiscard]] bool is_job(const Value& load);
[[nodiscard]] bool is_safe_jid(std::string_view jid);
[[nodiscard]] bool is_probe_function(std::string_view function);

}  // namespace holdfast::jobs
