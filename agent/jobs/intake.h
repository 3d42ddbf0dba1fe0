// Decides whether a published job is for this minion, and acknowledges it.
#pragma once

#include <deque>
#include <optional>
#include <set>
#include <string_view>

#include "agent/jobs/executor.h"

namespace holdfast::jobs {

class Intake {
 public:
  // Probes whose repeats are recognised.
  static constexpr size_t kRememberedProbes = 512;

  Intake(const Services& services, Executor& executor);

  void take(api::Publish publish);
  // For when a group has become ready.
  void advance();
  // Jobs whose target cannot be judged yet.
  [[nodiscard]] size_t undecided() const { return undecided_.size() + with_python_; }

 private:
  struct Offer {
    JobPtr job;  // Its load has the target that the job was first published to.
    // For a re-delivery: when the master first published it, and until when it may start.
    std::optional<int64_t> published;
    std::optional<int64_t> deadline;
    int failed_matches = 0;
  };

  void judge(Offer offer);
  void ask_python(Offer offer);
  void admit(Offer offer);
  void admit_probe(JobPtr job);
  void acknowledge(const Job& job, const spool::Admission& admission, bool wanted);
  void turn_down(const Offer& offer, const char* state, std::string_view reason);

  Services services_;
  Executor& executor_;
  std::deque<Offer> undecided_;
  size_t with_python_ = 0;
  size_t undecided_bytes_ = 0;
  size_t admitting_bytes_ = 0;  // Of the jobs that wait for the ledger.
  std::set<Key> probes_;
  std::deque<Key> probe_order_;
};

}  // namespace holdfast::jobs
