"""Which of Salt's functions might change what the master serves, or wait until something has.

Any might, unless it is Salt's own and is listed here. The master's files may be on this machine,
or mounted on it, and a command can reach them from anywhere.
"""

from __future__ import annotations

import enum
from collections.abc import Mapping
from typing import Any


class Kind(enum.Enum):
    RUN = enum.auto()  # a state run, or a sync: it has answers of its own
    RENDERS = enum.auto()  # does only what the text that it renders calls for
    READS = enum.auto()  # changes nothing, and nor do Salt's own functions when it calls them
    REPORTS = enum.auto()  # a state whose result says whether it has changed anything
    UNKNOWN = enum.auto()


def _names(text: str) -> frozenset[str]:
    """From lines of a module and its functions."""
    lines = (line.split() for line in text.strip().splitlines())
    return frozenset(f"{module}.{name}" for module, *names in lines for name in names)


SYNC = "saltutil.sync_all"
RUNS = _names("""
    state apply highstate sls sls_id top single high low template template_str test
    state show_highstate show_lowstate show_sls show_low_sls show_states show_top
    saltutil sync_all
""")
# An event is no effect: nothing waits for what a reactor makes of it.
_READERS = _names("""
    config get option items merge backup_mode manage_mode valid_fileproto
    cp cache_dir cache_file cache_files get_file_str hash_file is_cached stat_file
    cp list_master list_master_dirs list_master_symlinks list_states
    defaults deepcopy get merge update
    environ get has_value item items
    event fire_master
    file basename dirname directory_exists file_exists get_hash is_link join read readdir
    file readlink search stats
    grains equals filter_by get has_value item items ls
    group info
    hashutil base64_b64decode base64_b64encode base64_decodestring base64_encodestring digest
    hashutil md5_digest sha256_digest sha512_digest
    log critical debug error info warning
    match compound data filter_by glob grain grain_pcre ipcidr list pcre pillar pillar_pcre
    mine get
    network get_hostname hw_addr in_subnet interface_ip interfaces ip_addrs ip_addrs6 ipaddrs
    pillar filter_by get item keys ls raw
    pkg version version_cmp
    saltutil is_running refresh_modules sync_all
    service available enabled status
    slsutil banner boolstr deserialize dir_exists file_exists findup merge merge_all renderer
    slsutil serialize update
    user info
""")
_REPORTERS = _names("""
    archive extracted
    cmd wait watch
    cron absent present
    file absent append blockreplace comment directory exists line managed missing prepend recurse
    file replace serialize symlink uncomment
    group absent present
    host absent present
    module wait
    pkg installed latest mod_init purged removed
    pkgrepo absent managed
    service dead disabled enabled running
    ssh_auth absent present
    sysctl present
    test check_pillar nop show_notification succeed_without_changes
    timezone system
    user absent present
""")
# Where nothing was before, these only add files and directories.
CREATORS = _names("file directory managed")
_RENDERERS = frozenset(f"{name}.render" for name in ("jinja", "yaml", "yamlex", "json", "gpg"))
_READING_LOADERS = ("grains", "matchers", "serializers", "utils")
_CHECKS = ("unless", "onlyif", "check_cmd")
_CONDITIONS = ("creates", "onchanges", "onchanges_any", "onfail", "onfail_any", "onfail_all")
JINJA_THAT_REACHES_OUT = ("http_query", "connection_check", "dns_check")
HARMLESS_REQUESTS = ("_master_opts", "_mine_get")


def is_salts_own(function: Any) -> bool:
    module = str(getattr(function, "__module__", ""))
    return module.startswith("salt.") and ".ext." not in module


def kind_of(loader: str, name: str, keywords: Mapping[str, Any], *, trusted: bool) -> Kind:
    """Of one of Salt's own functions. `trusted`: its caller is one that READS or REPORTS."""
    if loader == "render":
        return Kind.RENDERS if name in _RENDERERS else Kind.UNKNOWN
    if loader == "module" and name in RUNS and name != SYNC:
        return Kind.RUN
    if trusted or loader in _READING_LOADERS or (loader == "module" and name in _READERS):
        return Kind.READS
    if loader == "states" and name in _REPORTERS and not keywords.get("check_cmd"):
        return Kind.REPORTS
    return Kind.UNKNOWN


def changed_nothing(result: Any) -> bool:
    """None is the result of a trial, with the changes that it would make. mod_init gives a bool."""
    if not isinstance(result, dict):
        return isinstance(result, bool)
    verdict = result.get("result", False)
    return verdict is None or (verdict is True and not result.get("changes"))


def is_conditional(low: Mapping[str, Any]) -> bool:
    return any(key in low for key in (*_CHECKS, *_CONDITIONS))


def reports(low: Mapping[str, Any]) -> bool:
    return f"{low.get('state')}.{low.get('fun')}" in _REPORTERS


def is_likely_to_have_effects(low: Mapping[str, Any]) -> bool:
    """A guess, which only says how far it is worth asking ahead."""
    if any(key in low for key in (*_CHECKS, "parallel")):
        return True
    return not reports(low) and not is_conditional(low)
