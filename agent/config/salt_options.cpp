#include "agent/config/salt_options.h"

#include <algorithm>
#include <array>
#include <string>

#include "agent/config/option.h"
#include "agent/config/words.h"
#include "base/text.h"

namespace holdfast::config {
namespace {

constexpr auto kIgnored = std::to_array<Unsupported>({
    {"master_uri master_ip master_uri_list", "the address comes from `master` and `master_port`"},
    {"retry_dns_count resolve_dns_fallback", "a name is looked up until it resolves"},
    {"auth_retries tcp_authentication_retries", "only `master_tries` limits sign-ins"},
    {"tcp_reconnect_backoff", "`recon_default` and `recon_max` apply to every transport"},
    {"restart_on_error", "the daemon reconnects without a restart"},
    {"return_retry_timer return_retry_timer_max return_retry_tries",
     "results are kept on disk until a master has them"},
    {"minion_jid_queue_hwm", "job ids are remembered on disk, by age"},
    {"beacons_before_connect scheduler_before_connect",
     "beacons and schedules start whether or not a master is connected"},
    {"zmq_monitor zmq_heartbeat_ivl zmq_heartbeat_timeout sock_pool_size cache_sreqs",
     "holdfast manages its own connections"},
    {"zmq_filtering", "filtering works whenever the master has it on, with no setting here"},
    {"disable_aes_with_tls", "messages are encrypted inside TLS too"},
    {"permissive_pki_access verify_env",
     "missing directories are made, and the modes of the others are left alone"},
    {"log_datefmt log_datefmt_logfile log_fmt_console log_fmt_logfile log_fmt_jid "
     "log_fmt_minion_id log_granular_levels",
     "the daemon's log has one format and one level"},
    {"log_rotate_max_bytes log_rotate_backup_count", "logrotate rotates the log"},
    {"minion_memory_headroom minion_memory_max",
     "jobs are not held back for free memory; `process_count_max` limits how many run"},
    {"source_ret_port source_publish_port",
     "holdfast keeps several connections to a master, and they cannot share one source port"},
    {"discovery discovery_insecure_auth",
     "holdfast does not look for masters by broadcast; name them in `master`"},
    {"auth_trb", "the daemon has no tracebacks to log"},
    {"syndic_finger syndic_retries syndic_master", "holdfast is not a syndic"},
});

// Salt's Python acts on these, as it does on any key that is not listed anywhere. They are named
// so that none is taken for a slip, and so that a slip of one is noticed.
constexpr std::string_view kForPython =
    "auto_accept autoload_dynamic_modules autosign_timeout backup_mode beacons cache cache_jobs "
    "clean_dynamic_modules cluster_mode cmd_safe conf_file cython_enable decrypt_pillar "
    "decrypt_pillar_default decrypt_pillar_delimiter decrypt_pillar_renderers default_top "
    "disable_grains disable_states disabled_requisites enable_fqdns_grains enable_gpu_grains "
    "enable_lspci enable_zip_modules engines engines_dirs beacons_dirs env_order environment "
    "event_match_type ext_job_cache ext_pillar extension_modules extmod_blacklist "
    "extmod_whitelist failhard features file_buffer_size file_client file_ignore_glob "
    "file_ignore_regex file_recv file_recv_max_size file_roots fileserver_backend "
    "fileserver_followsymlinks fileserver_ignoresymlinks global_state_conditions gpg_cache "
    "gpg_cache_backend gpg_cache_ttl gpg_decrypt_must_succeed gpg_keydir grains_blacklist "
    "grains_cache grains_cache_expiration grains_deep_merge grains_dirs grains_refresh_every "
    "grains_refresh_pre_exec hash_id http_connect_timeout http_max_body http_request_timeout "
    "id_function interface ipc_mode ipc_write_buffer key_logfile local lock_saltenv "
    "loop_interval master_tops_first max_event_size metrics mine_enabled mine_functions "
    "mine_interval mine_return_job minion_pillar_cache minion_restart_command module_dirs "
    "module_executors modules_max_memory multifunc_ordered multiprocessing no_proxy "
    "on_demand_ext_pillar optimization_order outputter_dirs pass_to_ext_pillars password pillar "
    "pillar.cache_driver pillar_cache pillar_cache_backend pillar_cache_ttl "
    "pillar_includes_override_sls pillar_mask_output pillar_merge_lists pillar_opts "
    "pillar_raise_on_missing pillar_roots pillar_source_merging_strategy pillarenv "
    "pillarenv_from_saltenv providers proxy_host proxy_password proxy_port proxy_username "
    "pub_ret publisher_acl publisher_acl_blacklist range_server reactor reactor_niceness "
    "reactor_refresh_interval reactor_worker_hwm reactor_worker_threads render_dirs renderer "
    "renderer_blacklist renderer_whitelist request_channel_tries resource_pillar_key resources "
    "return returner_dirs salt_cp_chunk_size saltenv schedule sls_list snapper_states "
    "snapper_states_config ssh_merge_pillar startup_states state_aggregate state_auto_order "
    "state_compress_ids state_events state_max_parallel state_output state_output_diff "
    "state_output_pct state_output_profile state_queue state_top state_top_saltenv "
    "state_verbose states_dirs tcp_pub_port tcp_pull_port test thorium_interval thorium_roots "
    "thorium_top thoriumenv top_file top_file_merging_strategy tracing unique_jid "
    "update_restart_services update_url use_master_when_local use_os_truststore use_superseded "
    "username utils_dirs whitelist_state_modules event_publish_timeout ipc_write_token "
    "resource_register_chunk_size resource_types keys.cache_driver";
constexpr std::string_view kFamiliesForPython =
    "azurefs_ git_pillar_ gitfs_ hgfs_ minionfs_ roots_ s3fs_ svnfs_ saltpip_ winrepo_";

// Slips that are too far from the right name for spelling to find.
constexpr std::array<std::pair<std::string_view, std::string_view>, 10> kKnownSlips = {{
    {"master_alive_check master_alive master_alive_timeout alive_interval",
     "master_alive_interval"},
    {"master_fingerprint", "master_finger"},
    {"master_host master_address salt_master", "master"},
    {"minion_id minion_name", "id"},
    {"ret_port", "master_port"},
    {"master_failover failover", "master_type"},
    {"failback", "master_failback"},
    {"verify_master_pubkey", "verify_master_pubkey_sign"},
    {"module_whitelist", "whitelist_modules"},
    {"blacklist_modules module_blacklist", "disable_modules"},
}};

const std::vector<std::string_view>& known_keys() {
  static const std::vector<std::string_view> kKeys = [] {
    std::vector<std::string_view> keys;
    const auto add = [&keys](std::string_view words) {
      for (const std::string_view key : split(words, " ")) keys.push_back(key);
    };
    for (const Area& area : areas()) {
      for (const Option& option : area.options) keys.push_back(option.key);
    }
    for (const Unsupported& entry : kIgnored) add(entry.keys);
    add(kForPython);
    return keys;
  }();
  return kKeys;
}

// Lower case, with underscores for dashes and spaces, and without invisible characters.
std::string folded(std::string_view key) {
  std::string plain = to_lower(trim(key));
  std::erase_if(plain, [](unsigned char c) { return c >= 0x80; });
  std::ranges::replace_if(
      plain, [](char c) { return c == '-' || c == ' '; }, '_');
  return plain;
}

}  // namespace

std::span<const Unsupported> ignored_options() { return kIgnored; }

const Unsupported* find_ignored(std::string_view key, const Value& value) {
  for (const Unsupported& entry : kIgnored) {
    if (is_one_of(key, entry.keys)) return value.truthy() ? &entry : nullptr;
  }
  return nullptr;
}

const Option* find_workers_option(std::string_view key) {
  static constexpr auto kForms = std::to_array<Option>({
      {"grains_refresh_every", Type::kMinutes, "", "", std::numeric_limits<double>::lowest()},
      {"loop_interval", Type::kSeconds, "", "", 0.001},
      {"max_event_size", Type::kInteger, "", "", 1},
      {"request_channel_tries", Type::kInteger, "", "", 1},
      {"schedule", Type::kMap, "", ""},
      {"tcp_pub_port", Type::kInteger, "", "", 1, 65535},
      {"tcp_pull_port", Type::kInteger, "", "", 1, 65535},
  });
  const auto* found = std::ranges::find(kForms, key, &Option::key);
  return found != kForms.end() ? found : nullptr;
}

bool is_known_option(std::string_view key) {
  return std::ranges::count(known_keys(), key) > 0 ||
         std::ranges::any_of(split(kFamiliesForPython, " "),
                             [key](std::string_view family) { return key.starts_with(family); });
}

std::string_view suggest_option(std::string_view key) {
  const std::string plain = folded(key);
  for (const auto& [slips, right] : kKnownSlips) {
    if (is_one_of(plain, slips)) return right;
  }
  return closest(plain, known_keys());
}

}  // namespace holdfast::config
