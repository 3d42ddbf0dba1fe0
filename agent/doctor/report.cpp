#include "agent/doctor/report.h"

#include "base/text.h"

namespace holdfast::doctor {
namespace {

std::string_view usual_remedy(Reason reason) {
  switch (reason) {
    case Reason::kUnknownName:
      return "Correct `master`, or add the name to DNS or to /etc/hosts";
    case Reason::kDnsUnreachable:
      return "Mend the nameservers of /etc/resolv.conf or the way to them, or add the name to "
             "/etc/hosts";
    case Reason::kNoSourceAddress:
      return "Correct source_address or source_interface_name, or bring that interface up";
    case Reason::kUnreachable:
      return "Give this machine a route to the master: see `ip route get`";
    case Reason::kRefused:
      return "Start salt-master, or make master_port and the address agree with its ret_port and "
             "interface";
    case Reason::kConnectTimeout:
      return "Check that the master's host is up, and let both of its ports through every firewall "
             "on the way";
    case Reason::kPublishUnreachable:
      return "The request port works: let the publish port through the firewall too, and unset "
             "publish_port here unless it is forwarded";
    case Reason::kTlsFailed:
      return "Make `ssl` agree with the master's, and check the certificates and this clock";
    case Reason::kHandshakeFailed:
    case Reason::kProtocolError:
    case Reason::kClosed:
      return "Check that this port is a running Salt master's, that `ssl` is as on the master, and "
             "any proxy between";
    case Reason::kSilent:
    case Reason::kWorkersStuck:
    case Reason::kSignInTimeout:
      return "The master is overloaded or frozen: look at its load and its log, and restart it if "
             "it is stuck";
    case Reason::kMasterFull:
      return "Raise max_minions on the master";
    case Reason::kMasterTooOld:
      return "Upgrade the master";
    case Reason::kKeyFileError:
      return "Run the doctor as root. If this minion has no key yet, start holdfast, which makes "
             "it";
    case Reason::kPublishesDropped:
      return "Publish a small job, such as test.ping: if that is taken, the one before was too "
             "large "
             "or malformed. For the size, see link.max_message_bytes";
    default:
      return "Look for this minion's id in the master's log";
  }
}

std::string_view outcome_name(Outcome outcome) {
  if (outcome == Outcome::kOk) return "ok";
  return outcome == Outcome::kWarning ? "warning" : "failed";
}

}  // namespace

Verdict verdict_for(const Fault& fault) {
  Verdict verdict{cat(name_of(fault.reason)), fault.detail, cat(usual_remedy(fault.reason))};
  // The link's own words are better where it has any: they name the file or the command.
  if (const size_t stop = fault.detail.find(". "); stop != std::string::npos) {
    verdict.detail.resize(stop);
    if (fault.reason != Reason::kRequestsRefused) verdict.remedy = fault.detail.substr(stop + 2);
  } else if (fault.detail.ends_with('?')) {
    verdict.detail = fault.detail.substr(0, fault.detail.find("; "));
  }
  return verdict;
}

Value to_value(const MasterReport& report) {
  Value steps = Value::list();
  for (const Step& step : report.steps) {
    steps.push(Value::map({{"check", step.check},
                           {"address", step.address.empty() ? Value() : step.address},
                           {"result", outcome_name(step.outcome)},
                           {"text", step.text}}));
  }
  const std::optional<Verdict>& verdict = report.verdict;
  return Value::map({{"name", report.name},
                     {"group", report.group},
                     {"ok", !verdict},
                     {"usable", report.usable},
                     {"cause", verdict ? verdict->cause : Value()},
                     {"detail", verdict ? verdict->detail : Value()},
                     {"remedy", verdict ? verdict->remedy : Value()},
                     {"steps", steps}});
}

}  // namespace holdfast::doctor
