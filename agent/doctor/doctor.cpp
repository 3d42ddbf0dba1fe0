#include "agent/doctor/doctor.h"

#include <algorithm>
#include <atomic>
#include <cmath>
#include <csignal>
#include <future>
#include <tuple>

#include "agent/doctor/visit.h"
#include "agent/link/proxy.h"
#include "base/clock.h"

namespace holdfast::doctor {
namespace {

constexpr size_t kMostAddressesVisited = 8;
constexpr size_t kMostMastersNamed = 4;
constexpr size_t kLongestFinding = 500;
constexpr Duration kOtherFamily = 1s;
constexpr double kToleratedSkewSeconds = 60;

std::vector<IpAddress> look_up(const resolver::Options& options, const std::string& host,
                               const Errand& errand, MasterReport& report) {
  io::Loop loop;
  resolver::Name name(loop, host, options, [] {});
  name.set_healthy(true);
  // Some networks never answer for one of the families, and the daemon does without it.
  const auto done = [&] { return !name.looking(); };
  const auto has_address = [&] { return done() || !name.addresses().empty(); };
  if (errand.hurried()) loop.run_until(has_address, errand.at_most(2 * options.policy.round_limit));
  loop.run_until(done,
                 errand.at_most(errand.hurried() ? kOtherFamily : 2 * options.policy.round_limit));

  std::vector<IpAddress> addresses = name.addresses();
  // Those of an earlier run that DNS no longer lists would only confuse.
  std::erase_if(addresses, [&](const IpAddress& a) {
    return name.standing(a) != resolver::Standing::kListed;
  });
  std::vector<std::string> texts;
  texts.reserve(addresses.size());
  for (const IpAddress& address : addresses) texts.push_back(address.to_string());
  const std::string found = cat(join(texts, ", "), ", from ", describe(name.source()));
  if (const resolver::Problem& problem = name.problem()) {
    const bool unknown = problem.kind == resolver::Problem::Kind::kUnknownName;
    report.verdict =
        verdict_for({unknown ? Reason::kUnknownName : Reason::kDnsUnreachable, problem.text});
    report.steps.push_back(
        {"name", "", Outcome::kFailed,
         addresses.empty() ? problem.text : cat(problem.text, "; trying ", found)});
  } else if (addresses.empty()) {
    report.verdict = verdict_for({Reason::kDnsUnreachable, cat("no answer in time for ", host)});
    report.steps.push_back({"name", "", Outcome::kFailed, report.verdict->detail});
  } else {
    report.steps.push_back({"name", "", Outcome::kOk, found});
  }
  addresses.resize(std::min(addresses.size(), kMostAddressesVisited));
  return addresses;
}

void judge(std::vector<Findings> visits, MasterReport& report) {
  report.usable = std::ranges::any_of(visits, [](const Findings& one) { return !one.verdict; });
  for (const Findings& one : visits) {
    for (Step step : one.steps) {
      // The daemon races the addresses, so one that works is enough.
      if (report.usable && step.outcome == Outcome::kFailed) step.outcome = Outcome::kWarning;
      report.steps.push_back(std::move(step));
    }
  }
  if (report.usable || report.verdict || visits.empty()) return;
  // The address that got furthest tells the most.
  report.verdict = std::ranges::max_element(visits, {}, [](const Findings& one) {
                     return one.steps.size();
                   })->verdict;
}

void compare_clocks(const Value& daemon_status, MasterReport& report) {
  for (const Value& master : daemon_status["masters"].items()) {
    const auto offset = master["clock_offset_seconds"].as_double();
    if (master["name"].text() != report.name || !offset) continue;
    const bool skewed = std::abs(*offset) > kToleratedSkewSeconds;
    const std::string text = cat("by the ids of its last jobs, this machine's clock is ",
                                 std::llround(std::abs(*offset)),
                                 *offset < 0 ? " s behind" : " s ahead of", " the master's");
    report.steps.push_back({"clock", "", skewed ? Outcome::kFailed : Outcome::kOk, text});
    if (skewed && !report.verdict) report.verdict = {"clock_skew", text, cat(kClockRemedy)};
  }
}

// A master publishes only when it has a job, so a visit sees none: the daemon is the witness.
void note_publishes(const Value& daemon_status, MasterReport& report) {
  for (const Value& master : daemon_status["masters"].items()) {
    if (master["name"].text() != report.name) continue;
    if (master["dropping_publishes"].truthy()) {
      const bool unsupported = master["reason"].text() == name_of(Reason::kUnsupportedAlgorithm);
      const Verdict verdict =
          verdict_for({unsupported ? Reason::kUnsupportedAlgorithm : Reason::kPublishesDropped,
                       cat(master["detail"].text())});
      report.steps.push_back({"publishes", "", Outcome::kFailed, verdict.detail});
      report.usable = false;
      if (!report.verdict) report.verdict = verdict;
    } else if (master["publishes_taken"].truthy()) {
      report.steps.push_back({"publishes", "", Outcome::kOk,
                              cat("the daemon has taken ", master["publishes_taken"].describe(),
                                  " and dropped ", master["publishes_dropped"].describe())});
    }
  }
}

MasterReport examine_master(const link::Options& options, const std::string& group,
                            const link::MasterSpec& master, const Errand& errand) {
  MasterReport report{.name = master.name, .group = group};
  std::vector<std::future<Findings>> running;
  const std::vector<IpAddress> addresses =
      look_up(options.resolver, options.sockets.first_hop(master.host), errand, report);
  if (const std::optional<link::ProxyOptions>& proxy = options.sockets.proxy) {
    report.steps.back().text.insert(0, cat("of the proxy ", proxy->name(), ": "));
    if (report.verdict) {
      report.verdict =
          verdict_for(link::proxy_fault(*proxy, cat("is not found: ", report.verdict->detail)));
    }
  }
  running.reserve(addresses.size());
  for (const IpAddress& address : addresses) {
    running.push_back(std::async([&, address] { return visit(options, master, address, errand); }));
  }
  std::vector<Findings> visits;
  visits.reserve(running.size());
  for (auto& one : running) visits.push_back(one.get());
  judge(std::move(visits), report);
  return report;
}

std::vector<MasterReport> examine_all(link::Options options, Duration patience,
                                      const Errand& errand) {
  options.keys.read_only = true;
  options.resolver.read_only = true;
  options.resolver.policy.probe_interval = 1h;
  options.timing.sign_in_timeout = patience;
  options.timing.workers.timeout = patience;
  options.timing.reauth_spread = 0s;

  std::vector<std::future<MasterReport>> running;
  for (const link::GroupSpec& group : options.groups) {
    for (const link::MasterSpec& master : group.masters) {
      running.push_back(
          std::async([&] { return examine_master(options, group.name, master, errand); }));
    }
  }
  std::vector<MasterReport> reports;
  reports.reserve(running.size());
  for (auto& one : running) reports.push_back(one.get());
  return reports;
}

}  // namespace

std::vector<MasterReport> examine(link::Options options, const Value& daemon_status,
                                  Duration patience) {
  std::ignore = std::signal(SIGPIPE, SIG_IGN);
  std::vector<MasterReport> reports = examine_all(std::move(options), patience, {});
  for (MasterReport& report : reports) {
    note_publishes(daemon_status, report);
    compare_clocks(daemon_status, report);
  }
  return reports;
}

void find_any_master(link::Options options, Duration limit, Value autosign_grains,
                     const std::function<void(Result<std::string>)>& tell) {
  options.resolver.directory.clear();
  std::atomic<bool> told = false;
  const Errand errand{.until = mono_now() + limit,
                      .autosign_grains = std::move(autosign_grains),
                      .on_working = [&](const std::string& master_pem) {
                        if (!told.exchange(true)) tell(master_pem);
                      }};
  std::vector<std::string> findings;
  for (const MasterReport& report : examine_all(std::move(options), limit, errand)) {
    if (!report.verdict || findings.size() == kMostMastersNamed) continue;
    findings.push_back(cat(report.name, ": ", printable(report.verdict->detail, kLongestFinding),
                           " (", report.verdict->cause, ')'));
  }
  if (!told) tell(fail(findings.empty() ? "no master is configured" : join(findings, "; ")));
}

}  // namespace holdfast::doctor
