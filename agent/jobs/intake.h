// Decides whether a published job is for this minion, and acknowledges it.
#pragma once

#include <deque>
#include <memory>
#include <set>
#include <string_view>

#include "agent/jobs/executor.h"

namespace holdfast::jobs {

class Intake {
 public:
  // Probes whose repeats are recognised.
  static constexpr size_t kRememberedProbes = 512;
  // A first publish that asks for an acknowledgement gets none if its result comes sooner.
  static constexpr Duration kAckDelay = 1s;

  Intake(const Services& services, Executor& executor);

  void take(api::Publish publish);
  // For when a group has become ready.
  void advance();
  // Jobs whose target cannot be judged yet.
  [[nodiscard]] size_t undecided() const { return undecided_.size() + with_python_; }

 private:
  struct Offer {
    JobPtr job;  // Its load has the target that the job was first published to.
    Delivery delivery;
    int failed_matches = 0;
  };

  struct LateAck {
    MonoTime due;
    std::weak_ptr<const Job> job;  // Gone once it has ended.
  };

  void judge(Offer offer);
  void ask_python(Offer offer);
  void admit(Offer offer);
  void admit_probe(JobPtr job);
  void acknowledge(const Job& job, const spool::Admission& admission, bool wanted);
  void acknowledge_late(const JobPtr& job);
  void send_late_acks();
  void turn_down(const Offer& offer, std::string_view state, std::string_view reason);

  Services services_;
  Executor& executor_;
  std::deque<Offer> undecided_;
  size_t with_python_ = 0;
  size_t undecided_bytes_ = 0;
  size_t admitting_bytes_ = 0;  // Of the jobs that wait for the ledger.
  std::deque<LateAck> late_acks_;
  io::Timer ack_timer_;
  std::set<Key> probes_;
  std::deque<Key> probe_order_;
};

}  // namespace holdfast::jobs
