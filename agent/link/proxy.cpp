#include "agent/link/proxy.h"

namespace holdfast::link {

std::optional<Fault> tunnel_fault(const ProxyOptions& proxy, const Peer& peer, int status) {
  if (status / 100 == 2) return std::nullopt;
  const auto fault = [&](Reason reason, std::string_view what, std::string_view remedy) {
    return Fault{reason,
                 cat("the proxy ", proxy.name(), ' ', what, " (HTTP ", status, "). ", remedy)};
  };
  // tinyproxy answers a wrong password with 401.
  if (status == 407 || status == 401) {
    return fault(Reason::kProxyFailed,
                 proxy.credentials.empty() ? "wants a password" : "does not take the password",
                 "Give `[link] proxy` a user and password that it takes by Basic authentication");
  }
  if (status == 500 || (status >= 502 && status <= 504)) {
    return fault(Reason::kUnreachable, cat("cannot reach ", peer.describe()),
                 "Check that salt-master is running, and that the proxy can resolve and reach it");
  }
  return fault(Reason::kProxyFailed, cat("forbids a tunnel to ", peer.describe()),
               "Have it allow this machine to CONNECT to both of the master's ports: ConnectPort "
               "in tinyproxy, SSL_ports in squid");
}

Fault proxy_fault(const ProxyOptions& proxy, std::string_view what) {
  return {Reason::kProxyFailed,
          cat("the proxy ", proxy.name(), ' ', what,
              ". Check `[link] proxy`, and that an HTTP proxy is running there")};
}

}  // namespace holdfast::link
