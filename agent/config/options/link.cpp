#include "agent/config/option.h"

namespace holdfast::config {

Options link_options() {
  return {
      {.key = "link.profile",
       .type = Type::kText,
       .fallback = "default",
       .help = "`metered` idles on far fewer bytes, and notices a fault later. It changes the "
               "defaults of several options; one that is set still wins.",
       .choices = "default metered"},
      {"link.probe_timeout", Type::kSeconds, "1",
       "The shortest wait for a probe's answer. A link is suspect after one such wait and dead "
       "after two.",
       0.01},
      {"link.worker_probe_interval", Type::kSeconds, "70",
       "How often the master's workers are probed while they answer no other request."},
      {"link.worker_probe_timeout", Type::kSeconds, "30",
       "The shortest wait for that probe's answer.", 0.01},
      {"link.renew_interval", Type::kSeconds, "300",
       "How often the subscription is renewed on TCP, and on a metered line to a 3008 master on "
       "ZeroMQ. With `transport: ws`, only if this is set."},
      {.key = "link.proxy",
       .type = Type::kAny,
       .fallback = "",
       .help = "An HTTP proxy for every connection to a master: `http://HOST:PORT` or "
               "`http://USER:PASSWORD@HOST:PORT`.",
       .guard = true},
      {"link.max_message_bytes", Type::kBytes, "256MiB",
       "The largest message taken from a master. It can only be lowered.", 65536, 256 << 20},
  };
}

}  // namespace holdfast::config
