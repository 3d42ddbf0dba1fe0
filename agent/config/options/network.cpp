#include "agent/config/option.h"

namespace holdfast::config {

Options network_options() {
  return {
      {.key = "transport",
       .type = Type::kText,
       .fallback = "zeromq",
       .help = "The transport that the masters use. `detect` finds out each master's.",
       .choices = "zeromq tcp ws detect",
       .guard = true},
      {"ipv6", Type::kFlag, "False",
       "Try a master's IPv6 addresses before its IPv4 ones. Both families are always tried."},
      {.key = "source_address",
       .type = Type::kText,
       .fallback = "",
       .help = "The local address of every connection to a master.",
       .guard = true},
      {.key = "source_interface_name",
       .type = Type::kText,
       .fallback = "",
       .help = "The interface whose address every connection to a master comes from.",
       .guard = true},
      {"tcp_keepalive", Type::kFlag, "True", "Turn on the kernel's keepalives."},
      {"tcp_keepalive_idle", Type::kInteger, "300",
       "Idle seconds before the first keepalive. -1 leaves it to the kernel.", -1, 32767},
      {"tcp_keepalive_intvl", Type::kInteger, "-1",
       "Seconds between keepalives. -1 leaves it to the kernel.", -1, 32767},
      {"tcp_keepalive_cnt", Type::kInteger, "-1",
       "Unanswered keepalives that close a connection. -1 leaves it to the kernel.", -1, 127},
  };
}

}  // namespace holdfast::config
