// Why a master is, or is not, the one in use. The same value drives the decision, the log line,
// the hooks and the row in `holdfast status`. The names are part of the stable interface.
#pragma once

#include <string>
#include <string_view>

namespace holdfast {

enum class Reason {
  // Why a connection was made, or a working one left.
  kStartup,
  kReconnect,  // the same master again
  kFailover,
  kFailback,
  kAddressChanged,
  kRenewal,
  kReconfigured,
  kShutdown,
  kStandby,  // another master of the group is in use

  // Faults of the way to the master.
  kUnknownName,
  kDnsUnreachable,
  kNoSourceAddress,
  kUnreachable,
  kRefused,
  kConnectTimeout,
  kHandshakeFailed,  // connected, but no Salt master of this transport answered
  kProxyFailed,
  kTlsFailed,
  kClosed,
  kSilent,
  kPublishUnreachable,
  kProtocolError,

  // Faults of the master, or of trust.
  kWorkersStuck,
  kSignInTimeout,
  kSignInFailed,
  kRequestsRefused,
  kKeyPending,
  kKeyRejected,
  kMasterFull,
  kMasterTooOld,
  kMasterKeyMismatch,
  kKeyFileError,
  kUnsupportedAlgorithm,  // this machine's OpenSSL lacks or refuses it
  kPublishesDropped,
};

struct Fault {
  Reason reason = Reason::kClosed;
  std::string detail;  // in words, with the remedy where there is one

  bool operator==(const Fault&) const = default;
};

// "key_pending"
[[nodiscard]] std::string_view name_of(Reason reason);

}  // namespace holdfast
