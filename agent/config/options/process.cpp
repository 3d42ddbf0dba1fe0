#include "agent/config/option.h"

namespace holdfast::config {

Options process_options() {
  constexpr std::string_view kLevels =
      "quiet critical error warning info profile debug trace garbage all";
  return {
      {.key = "id",
       .type = Type::kText,
       .fallback = "",
       .help = "The minion's id. Unset, it is read from `<root_dir>/etc/salt/minion_id`, or else "
               "derived "
               "from the host's name and written there.",
       .essential = true},
      {"append_domain", Type::kText, "", "A domain to add to an id that lacks it."},
      {"minion_id_caching", Type::kFlag, "True", "Read and write the `minion_id` file."},
      {"minion_id_lowercase", Type::kFlag, "False", "Put a derived id in lower case."},
      {"minion_id_remove_domain", Type::kAny, "False",
       "A domain to remove from a derived id, or `True` for any."},
      {.key = "user",
       .type = Type::kText,
       .fallback = "",
       .help = "The user that the daemon and its jobs run as.",
       .guard = true},
      {.key = "umask",
       .type = Type::kOctal,
       .fallback = "",
       .help = "The umask of the daemon and its jobs.",
       .max = 0777,
       .guard = true},
      {"include", Type::kTextList, "", "More of Salt's files to read, as paths or globs."},
      {"default_include", Type::kTextList, "minion.d/*.conf",
       "Salt's files that are read before `include`."},
      {.key = "root_dir",
       .type = Type::kText,
       .fallback = "/",
       .help = "A prefix for every path below.",
       .essential = true},
      {.key = "pki_dir",
       .type = Type::kPath,
       .fallback = "/etc/salt/pki/minion",
       .help = "The keys, shared with `salt-minion` and `salt-call`. With the config of Uyuni's "
               "bundle, the default is in that directory, as is the `minion_id` file.",
       .essential = true},
      {"cachedir", Type::kPath, "/var/cache/salt/minion", "Salt's cache."},
      {"sock_dir", Type::kPath, "/var/run/salt/minion", "The sockets of Salt's local event bus."},
      {"pidfile", Type::kPath, "/var/run/salt-minion.pid",
       "Where the daemon writes its process id."},
      {"append_minionid_config_dirs", Type::kTextList, "",
       "Those of `pki_dir`, `cachedir` and `pidfile` that get a directory for each id."},
      {"paths.state_dir", Type::kPath, "/var/lib/holdfast",
       "The spool and all else that outlives a restart. Each minion on a host needs its own."},
      {"paths.run_dir", Type::kPath, "/run/holdfast",
       "The daemon's sockets. Each minion on a host needs its own."},
      {"log_file", Type::kPath, "/var/log/salt/minion",
       "The log, written as well as standard error."},
      {.key = "log_level",
       .type = Type::kText,
       .fallback = "warning",
       .help = "What is logged to standard error.",
       .choices = kLevels},
      {.key = "log_level_logfile",
       .type = Type::kText,
       .fallback = "",
       .help = "What is logged to `log_file`. Unset, it follows `log_level`.",
       .choices = kLevels},
  };
}

}  // namespace holdfast::config
