#include "agent/config/option.h"

namespace holdfast::config {

Options master_options() {
  return {
      {"master", Type::kTextList, "salt",
       "A name or address, with an optional port (`host:4506`, `[::1]:4506`), or a list of them."},
      {.key = "master_type",
       .type = Type::kText,
       .fallback = "str",
       .help = "`str` connects to every master at once. `failover` uses one at a time, "
               "`distributed` starts with one chosen by the id, `func` asks the function that "
               "`master` names, and `disable` uses none.",
       .choices = "str failover distributed func disable"},
      {"master_port", Type::kInteger, "4506", "The request port of a master that names none.", 1,
       65535},
      {"publish_port", Type::kInteger, "4505",
       "Any value but 4505 overrides the publish port that the master names at sign-in.", 1, 65535},
      {.key = "master_uri_format",
       .type = Type::kText,
       .fallback = "default",
       .help = "`ip_only` allows only addresses in `master`.",
       .choices = "default ip_port ip_only"},
      {"random_master", Type::kFlag, "False",
       "Try the masters of a failover list in random order."},
      {"master_shuffle", Type::kFlag, "False", "An older name for `random_master`."},
      {"master_failback", Type::kFlag, "False",
       "Return to the first master once it is healthy again."},
      {"master_failback_interval", Type::kSeconds, "0",
       "How often the first master is tried. 0 means `master_alive_interval`."},
      {"master_alive_interval", Type::kSeconds, "5",
       "How often each connection is probed. 0 turns the probes off."},
      {"ping_interval", Type::kMinutes, "0",
       "How often a `minion_ping` event is sent. 0 sends none."},
  };
}

Options retry_options() {
  return {
      {"master_tries", Type::kInteger, "-1",
       "Rounds of attempts on the masters before the daemon exits. -1 never gives up.", -1},
      {"auth_timeout", Type::kSeconds, "5", "How long a master has to answer a sign-in.", 0.001},
      {"auth_tries", Type::kInteger, "7",
       "Sign-ins that may time out before an attempt has failed."},
      {"auth_safemode", Type::kFlag, "False",
       "Start over with a master whose `ping_interval` ping fails."},
      {"acceptance_wait_time", Type::kSeconds, "10",
       "The wait between sign-ins while the key is pending."},
      {"acceptance_wait_time_max", Type::kSeconds, "0",
       "That wait grows up to this. 0 keeps it constant."},
      {"rejected_retry", Type::kFlag, "False",
       "Keep signing in to a master that has rejected the key."},
      {"recon_default", Type::kMilliseconds, "1000", "The first wait between attempts to connect."},
      {"recon_max", Type::kMilliseconds, "10000", "The longest wait between attempts to connect."},
      {"recon_randomize", Type::kFlag, "True", "Spread those waits at random."},
      {"random_reauth_delay", Type::kSeconds, "10",
       "The longest random wait before signing in after the master changes its session key."},
      {"random_startup_delay", Type::kSeconds, "0",
       "The longest random wait before the first connection."},
      {"retry_dns", Type::kSeconds, "30",
       "The longest wait between look-ups of a name that does not resolve. `True` means 1."},
      {"request_channel_timeout", Type::kSeconds, "60",
       "How long a master has to answer a request.", 0.001},
  };
}

}  // namespace holdfast::config
