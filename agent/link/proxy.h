// What goes wrong with an HTTP proxy, in words. None of them holds the credentials.
#pragma once

#include <optional>

#include "agent/link/context.h"
#include "base/reason.h"

namespace holdfast::link {

// Nothing if the HTTP status of the proxy's answer opens the tunnel.
[[nodiscard]] std::optional<Fault> tunnel_fault(const ProxyOptions& proxy, const Peer& peer,
                                                int status);
// The proxy itself could not be found, reached or understood.
[[nodiscard]] Fault proxy_fault(const ProxyOptions& proxy, std::string_view what);

}  // namespace holdfast::link
