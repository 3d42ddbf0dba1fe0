#include "base/reason.h"

namespace holdfast {

std::string_view name_of(Reason reason) {
  switch (reason) {
    case Reason::kStartup:
      return "startup";
    case Reason::kReconnect:
      return "reconnect";
    case Reason::kFailover:
      return "failover";
    case Reason::kFailback:
      return "failback";
    case Reason::kAddressChanged:
      return "address_changed";
    case Reason::kRenewal:
      return "renewal";
    case Reason::kReconfigured:
      return "reconfigured";
    case Reason::kShutdown:
      return "shutdown";
    case Reason::kStandby:
      return "standby";
    case Reason::kUnknownName:
      return "unknown_name";
    case Reason::kDnsUnreachable:
      return "dns_unreachable";
    case Reason::kNoSourceAddress:
      return "no_source_address";
    case Reason::kUnreachable:
      return "unreachable";
    case Reason::kRefused:
      return "refused";
    case Reason::kConnectTimeout:
      return "connect_timeout";
    case Reason::kHandshakeFailed:
      return "handshake_failed";
    case Reason::kProxyFailed:
      return "proxy_failed";
    case Reason::kTlsFailed:
      return "tls_failed";
    case Reason::kClosed:
      return "closed";
    case Reason::kSilent:
      return "silent";
    case Reason::kPublishUnreachable:
      return "publish_unreachable";
    case Reason::kProtocolError:
      return "protocol_error";
    case Reason::kWorkersStuck:
      return "workers_stuck";
    case Reason::kSignInTimeout:
      return "sign_in_timeout";
    case Reason::kSignInFailed:
      return "sign_in_failed";
    case Reason::kRequestsRefused:
      return "requests_refused";
    case Reason::kKeyPending:
      return "key_pending";
    case Reason::kKeyRejected:
      return "key_rejected";
    case Reason::kMasterFull:
      return "master_full";
    case Reason::kMasterTooOld:
      return "master_too_old";
    case Reason::kMasterKeyMismatch:
      return "master_key_mismatch";
    case Reason::kKeyFileError:
      return "key_file_error";
    case Reason::kUnsupportedAlgorithm:
      return "unsupported_algorithm";
    case Reason::kPublishesDropped:
      return "publishes_dropped";
  }
  return "unknown";
}

}  // namespace holdfast
