#include "agent/config/option.h"
#include "base/alive_interval.h"

namespace holdfast::config {
namespace {

Option master_port(std::string_view key, std::string_view fallback, std::string_view help) {
  return {.key = key,
          .type = Type::kInteger,
          .fallback = fallback,
          .help = help,
          .min = 1,
          .max = 65535,
          .essential = true};
}

}  // namespace

Options master_options() {
  static_assert(kAliveInterval == 5s, "the table has it as text");
  return {
      {.key = "master",
       .type = Type::kTextList,
       .fallback = "salt",
       .help = "A name or address, with an optional port (`host:4506`, `[::1]:4506`), or a list of "
               "them, or an `sdb://` address that gives either.",
       .essential = true},
      {.key = "master_type",
       .type = Type::kText,
       .fallback = "str",
       .help = "`str` connects to every master at once. `failover` uses one at a time, "
               "`distributed` starts with one chosen by the id, `func` asks the function that "
               "`master` names, and `disable` uses none.",
       .choices = "str failover distributed func disable",
       .essential = true},
      master_port("master_port", "4506", "The request port of a master that names none."),
      master_port(
          "publish_port", "4505",
          "Any value but 4505 overrides the publish port that the master names at sign-in."),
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
       "How often each connection is probed. 0 turns the probes off. Unset, it grows in a "
       "large fleet."},
      {"ping_interval", Type::kMinutes, "0",
       "How often a `minion_ping` event is sent. 0 sends none."},
  };
}

Options retry_options() {
  return {
      {"master_tries", Type::kInteger, "-1",
       "With 2 or more, and `master_alive_interval` set, a daemon that has lost its last master "
       "exits "
       "after this many tries, each as long as `auth_timeout` times `auth_tries`. Otherwise, and "
       "with `-d`, it never gives up.",
       -1},
      {"auth_timeout", Type::kSeconds, "5",
       "How long a sign-in may hold up the next master of a failover list.", 0.001},
      {"auth_tries", Type::kInteger, "7",
       "A sign-in is given up after this many times `auth_timeout`. With neither set, it gets 30 "
       "to 60 s, and longer in a queue."},
      {"auth_safemode", Type::kFlag, "False",
       "A master that is slow to answer a sign-in uses up none of `master_tries`."},
      {"acceptance_wait_time", Type::kSeconds, "10",
       "The wait between sign-ins while the key is pending or rejected, or the master is not "
       "trusted."},
      {"acceptance_wait_time_max", Type::kSeconds, "0",
       "That wait grows up to this. 0 keeps it constant."},
      {"rejected_retry", Type::kFlag, "True",
       "Keep signing in to a master that has rejected the key. holdfast always does."},
      {"recon_default", Type::kMilliseconds, "100",
       "The first wait between attempts to connect, and at least 100. Each failure doubles it."},
      {"recon_max", Type::kMilliseconds, "5000",
       "The longest such wait. Unset, it is `master_alive_interval`, kept between 1 and 10 s."},
      {"recon_randomize", Type::kFlag, "True", "Spread those waits at random."},
      {"random_reauth_delay", Type::kSeconds, "0",
       "The longest random wait before signing in again, after a lost connection or a change of "
       "the master's key. Unset, the wait fits the fleet."},
      {"random_startup_delay", Type::kSeconds, "0",
       "The longest random wait before the first connection."},
      {"retry_dns", Type::kSeconds, "30",
       "The longest wait between look-ups of a name that does not resolve. `True` means 1."},
      {"request_channel_timeout", Type::kSeconds, "60",
       "How long a master has to answer a request.", 0.001},
  };
}

}  // namespace holdfast::config
