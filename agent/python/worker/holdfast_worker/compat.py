"""Everything that differs between Salt releases, and every name of Salt's that is not its API."""

from __future__ import annotations

import contextlib
import functools
import importlib
import importlib.util
import inspect
import os
from typing import Any, NamedTuple

import salt.loader
import salt.loader.context
import salt.minion
import salt.pillar
import salt.transport.frame
import salt.utils.state
import salt.version

Release = tuple[int, int]

NEWEST_TESTED = {3006: 30, 3007: 17, 3008: 7}
_FIRST_WITH_BUS_TOKEN = (3008, 6)


class Name(NamedTuple):
    """A name that Salt may change without notice: private, or replaced or overridden here."""

    # "module:attribute", or "module:'text'" for a word that only that module's source shows.
    path: str
    feature: str  # what is lost without it
    # The first release known to have it, in each line that does. Later lines are taken to have it.
    since: tuple[Release, ...] = ((3006, 0),)
    gone_in: Release | None = None

    def is_expected_in(self, release: Release) -> bool:
        if self.gone_in and release >= self.gone_in:
            return False
        in_line = any(first[0] == release[0] and first <= release for first in self.since)
        return in_line or release > max(self.since)


_JOBS = "running Salt's functions"
_REQUESTS = "requests to the master through holdfast"
_DOWNLOADS = "downloads that resume"
_LOG = "Salt's messages in the log"
_DISCREET_LOG = "keeping jobs' arguments and results out of the log"
_REREADING = "reading grains from the configuration again"
_MODULE_FILES = "the quick making of loaders"
_OPTIONS = "the quick copying of options"
_TEMPLATES = "compiling each template once"
_SCHEDULE = "schedules"
_QUEUE = "queued state runs"
_PROGRESS = "the progress of state runs, and their results at a deadline"
_OUTPUT = "the output of commands at a deadline"
_CHECKS = "naming the check of a state that hung"
_GUARDS = "holdfast.guarded"
_RESOURCES = "Salt Resources"
_AHEAD = "fetching files ahead"
_FROM_3008 = ((3008, 0),)
_WITH_QUEUE = ((3006, 30), (3007, 17), (3008, 4))

NAMES = (
    Name("salt.minion:Minion._target", _JOBS),
    Name("salt.minion:Minion._load_modules", _JOBS),
    Name("salt.minion:Minion._target_load", "targets that only Python can match"),
    Name("salt.minion:Minion._send_req_sync", "results and events of Salt's functions"),
    Name("salt.loader:'_dunder_salt'", "the mine with whitelist_modules", ((3008, 4),)),
    Name("salt.channel.client:ReqChannel.factory", _REQUESTS),
    Name("salt.channel.client:AsyncReqChannel.factory", _REQUESTS),
    Name("salt.crypt:SAuth", _REQUESTS),
    Name("salt.fileclient:RemoteClient.get_file", _DOWNLOADS),
    Name("salt.fileclient:RemoteClient._cache_loc", _DOWNLOADS),
    Name("salt.fileclient:RemoteClient._check_proto", _DOWNLOADS),
    Name("salt.loader:grains", "the daemon's pid in the grains"),
    Name("salt.minion:Minion._fire_start_event", "one start event for a job", ((3008, 7),)),
    Name("salt.pillar:'self.channel'", "pillar"),
    Name("salt.pillar:'snapshot=False'", "targeting by pillar", ((3008, 7),)),
    Name("salt.pillar:'_errors'", "keeping pillar's engines when pillar fails to render"),
    Name("salt.utils.secret:expose", "reading masked pillar", _FROM_3008, gone_in=(3008, 7)),
    Name("salt.config:load_config", _REREADING),
    Name("salt.config:include_config", _REREADING),
    Name("salt.features:setup_features", "feature flags", gone_in=(3009, 0)),
    Name("salt.utils.ostruststore:apply_if_enabled", "use_os_truststore", _FROM_3008),
    Name("salt.utils.entrypoints:iter_entry_points", "the quick start of jobs"),
    Name("salt.loader.lazy:LazyLoader._refresh_file_mapping", _MODULE_FILES),
    Name("salt.loader.lazy:'self.file_mapping'", _MODULE_FILES),
    Name("salt.loader.lazy:'self.module_dirs'", _MODULE_FILES),
    Name("salt.loader.lazy:'self.static_modules'", _MODULE_FILES),
    Name("salt.loader.lazy:'self.disabled'", _MODULE_FILES),
    Name("salt.loader.lazy:'self.suffix_map'", _MODULE_FILES),
    Name("salt.loader.lazy:'self.suffix_order'", _MODULE_FILES),
    Name("salt.utils.optsdict:OptsDict", _OPTIONS, ((3008, 7),)),
    Name("salt.utils.optsdict:'return sum(1 for key in self'", _OPTIONS, ((3008, 7),)),
    Name("salt.utils.templates:JINJA", _TEMPLATES),
    Name("salt.utils.templates:TEMPLATE_REGISTRY", _TEMPLATES),
    Name("salt.utils.event:'_ipc_token'", "the bus with ipc_mode tcp", (_FIRST_WITH_BUS_TOKEN,)),
    Name("salt._logging:set_logging_options_dict", _LOG),
    Name("salt._logging:setup_logging", _LOG),
    Name("salt._logging.mixins:ExcInfoOnLogLevelFormatMixin", "some tracebacks in the log file"),
    Name("salt.minion:'Command details'", _DISCREET_LOG),
    Name("salt.minion:'minion return:'", _DISCREET_LOG),
    Name("salt.minion:'Job %s execution finished'", _DISCREET_LOG, ((3006, 30), (3007, 17))),
    Name("salt.minion:Minion._return_pub", _SCHEDULE),
    Name("salt.utils.event:SaltEvent.fire_event", _SCHEDULE),
    Name("salt.utils.schedule:Schedule._run_job", _SCHEDULE),
    Name("salt.utils.schedule:Schedule.handle_func", _SCHEDULE),
    Name("salt.utils.schedule:'__schedule_return'", _SCHEDULE),
    Name("salt.utils.schedule:'_error'", _SCHEDULE),
    Name("salt.utils.schedule:'_last_run'", _SCHEDULE),
    Name("salt.utils.schedule:'_next_fire_time'", _SCHEDULE),
    Name("salt.utils.schedule:'_run_on_start'", _SCHEDULE),
    Name("salt.utils.schedule:'_seconds'", _SCHEDULE),
    Name("salt.utils.schedule:'_splay'", _SCHEDULE),
    Name("salt.state:State.call", _PROGRESS),
    Name("salt.state:State.reconcile_procs", _PROGRESS),
    Name("salt.state:State._call_parallel_target", _PROGRESS),
    Name("salt.state:msgpack_serialize", _PROGRESS),
    Name("salt.state:BaseHighState.render_state", _PROGRESS),
    Name("salt.state:State._run_check_onlyif", _CHECKS),
    Name("salt.state:State._run_check_unless", _CHECKS),
    Name("salt.state:State._run_check_cmd", _CHECKS),
    Name("salt.minion:Minion._execute_job_function", "several functions' results at a deadline"),
    Name("salt.modules.state:'def _wait('", "deadlines that wait with a queued state run"),
    Name("salt.utils.timed_subprocess:TimedProc.run", _OUTPUT),
    Name("salt.utils.vt:Terminal", _OUTPUT),
    Name("salt.utils.schedule:Schedule._check_max_running", _SCHEDULE),
    Name("salt.utils.schedule:'dateutil_parser.parse('", _SCHEDULE),
    Name("salt.utils.schedule:'[\"_run\"]'", _SCHEDULE),
    Name("salt.utils.schedule:'_skip_reason'", _SCHEDULE),
    Name("salt.utils.schedule:'_skipped_time'", _SCHEDULE),
    Name("salt.beacons:Beacon._process_interval", "beacons that keep their interval"),
    Name("salt.beacons:Beacon.disable_beacon", "beacons with run_once"),
    Name("salt.beacons:'_beacon_name'", "closing beacons"),
    Name("salt.utils.state:queue_base_dir", _QUEUE, _WITH_QUEUE),
    Name("salt.utils.state:state_queue_dir", _QUEUE, _WITH_QUEUE),
    Name("salt.utils.state:queue_lock_path", _QUEUE, _WITH_QUEUE),
    Name("salt.utils.atomicfile:atomic_rename", _QUEUE),
    Name("salt.state:'def call('", _GUARDS),
    Name("salt.state:'def call_chunks('", _GUARDS),
    Name("salt.state:'self.call_listen('", _GUARDS),
    Name("salt.loader.lazy:LoadedFunc", _AHEAD),
    Name("salt.loader.lazy:'return LoadedFunc('", _AHEAD),
    Name("salt.loader.lazy:'return \"ext\"'", _AHEAD),
    Name("salt.state:'def render_highstate('", _AHEAD),
    Name("salt.state:'def check_pause('", _AHEAD),
    Name("salt.states.file:'_gen_recurse_managed_files'", "fetching a directory's files ahead"),
    Name("salt.utils.templates:'TEMPLATE_REGISTRY = {'", _AHEAD),
    Name("salt.utils.templates:'JinjaFilter.salt_jinja_filters'", _AHEAD),
    Name("salt.utils.templates:'JinjaGlobal.salt_jinja_globals'", _AHEAD),
    Name("salt.utils.templates:'JinjaTest.salt_jinja_tests'", _AHEAD),
    Name("salt.utils.minion:running", "state runs that wait for their turn"),
    Name("salt.minion:Minion._handle_payload", _RESOURCES, _FROM_3008),
    Name("salt.minion:Minion._handle_decoded_payload", _RESOURCES, _FROM_3008),
    Name("salt.minion:Minion._register_resources_with_master", _RESOURCES, _FROM_3008),
    Name("salt.utils.resources:pillar_resources_tree", _RESOURCES, _FROM_3008, gone_in=(3008, 7)),
    Name("salt.utils.resources:enabled_resource_types", _RESOURCES, ((3008, 7),)),
)
_BY_PATH = {name.path: name for name in NAMES}


@functools.cache
def _source_of(module: str) -> str:
    """Without importing it: the state system is large, and many a worker never needs it."""
    spec = importlib.util.find_spec(module)
    if not spec or not spec.origin:
        raise ImportError(module)
    with open(spec.origin, encoding="utf-8") as file:
        return file.read()


def find(path: str) -> Any:
    """What a name of NAMES stands for (True for a word), or None. warnings() tells of its loss."""
    module, _, member = _BY_PATH[path].path.partition(":")
    try:
        if member.startswith("'"):
            return member.strip("'") in _source_of(module) or None
        return functools.reduce(getattr, member.split("."), importlib.import_module(module))
    except (ImportError, AttributeError, OSError):
        return None


def version() -> str:
    return str(salt.version.__version__)


def release() -> Release:
    return int(salt.version.__version_info__[0]), int(salt.version.__version_info__[1] or 0)


def warnings() -> list[str]:
    """What an operator should know about the installed Salt."""
    line, point = release()
    found = []
    if line not in NEWEST_TESTED:
        found.append(f"Salt {version()} is not a release that holdfast knows; trying it")
    elif point > NEWEST_TESTED[line]:
        tested = f"{line}.{NEWEST_TESTED[line]}"
        found.append(f"Salt {version()} is newer than {tested}, which holdfast was tested with")
    lost: dict[str, list[str]] = {}
    for name in NAMES:
        if name.is_expected_in(release()) and find(name.path) is None:
            lost.setdefault(name.feature, []).append(name.path)
    _source_of.cache_clear()
    return found + [
        f"{feature} may not work: Salt {version()} lacks {', '.join(paths)}"
        for feature, paths in lost.items()
    ]


def installation_stamp() -> tuple[int, ...]:
    """Changes when Salt is upgraded or reinstalled; empty while it is absent."""
    stamp: list[int] = []
    for name in ("_version.txt", "minion.py"):
        with contextlib.suppress(OSError):
            status = os.stat(os.path.join(os.path.dirname(salt.minion.__file__), name))
            stamp += (status.st_ino, status.st_size, status.st_mtime_ns)
    return tuple(stamp)


_EXPOSE = find("salt.utils.secret:expose")


def expose_pillar(pillar: Any) -> Any:
    """Early 3008 releases keep pillar in containers that mask their values."""
    return _EXPOSE(pillar) if _EXPOSE else pillar


def own_pillar_options() -> dict[str, bool]:
    """Later 3008 masters match `salt -I` only against a pillar that was asked for in this way."""
    known = "snapshot" in inspect.signature(salt.pillar.RemotePillar).parameters
    return {"snapshot": True} if known else {}


def unwrap(dunder: Any) -> Any:
    """A module's dunder may be a stand-in, which means something else inside another loader."""
    return dunder.value() if isinstance(dunder, salt.loader.context.NamedLoaderContext) else dunder


def apply_process_options(opts: Any) -> None:
    """The options that Salt keeps in globals."""
    for path in ("salt.features:setup_features", "salt.utils.ostruststore:apply_if_enabled"):
        if apply := find(path):
            apply(opts)


def quicken_truth_of_options() -> None:
    """Each copy of the options asks whether they are empty, and Salt counts them all to tell.

    In earlier releases, counting them has effects that Salt relies on.
    """
    if all(find(name.path) for name in NAMES if name.feature == _OPTIONS):
        kind = find("salt.utils.optsdict:OptsDict")
        kind.__bool__ = lambda opts: "id" in opts or len(opts) > 0


def can_remember_module_files() -> bool:
    return all(find(name.path) for name in NAMES if name.feature == _MODULE_FILES)


def can_keep_templates() -> bool:
    return all(find(name.path) for name in NAMES if name.feature == _TEMPLATES)


def set_up_logging(opts: Any) -> None:
    set_options = find("salt._logging:set_logging_options_dict")
    set_up = find("salt._logging:setup_logging")
    if set_options and set_up:
        set_options(opts)
        set_up()


def bus_readers_expect_length() -> bool:
    """Later 3006 releases put a length before each event that they publish; no others do."""
    return release()[0] == 3006 and salt.transport.frame.frame_msg_ipc(b"")[0] != 0x82


def bus_loopback(opts: Any) -> str:
    return "::1" if release()[0] >= 3008 and opts.get("ipv6") else "127.0.0.1"


def bus_clients_send_token() -> bool:
    """By the release too, so that a change in Salt closes the bus and does not open it."""
    return release() >= _FIRST_WITH_BUS_TOKEN or bool(find("salt.utils.event:'_ipc_token'"))


def call_job_function(minion: Any, load: dict[str, Any]) -> None:
    """Run a job in this process, as a process of salt-minion's would."""
    target = salt.minion.Minion._target
    extra = [None] if "creds_map" in inspect.signature(target).parameters else []
    target(minion, minion.opts, load, True, *extra)


def pin_state_queue(opts: Any, group: str) -> str | None:
    """Keep the queue where it is when the master changes, and return its directory.

    Releases without a queue on disk let a queued job wait in its own process.
    """
    if not all(find(name.path) for name in NAMES if name.feature == _QUEUE):
        return None
    base = salt.utils.state.queue_base_dir({"cachedir": opts["cachedir"], "master": group})
    salt.utils.state.queue_base_dir = lambda _opts: base
    return str(salt.utils.state.state_queue_dir(opts))


def can_download() -> bool:
    """A get_file with other parameters may do what ours does not."""
    if not all(find(name.path) for name in NAMES if name.feature == _DOWNLOADS):
        return False
    parameters = inspect.signature(find("salt.fileclient:RemoteClient.get_file")).parameters
    return list(parameters)[1:] == ["path", "dest", "makedirs", "saltenv", "gzip", "cachedir"]


def can_guard_state_runs() -> bool:
    return all(find(name.path) for name in NAMES if name.feature == _GUARDS)


def can_fetch_ahead() -> bool:
    return all(find(name.path) for name in NAMES if name.feature == _AHEAD)


def has_resource_types(opts: Any) -> bool:
    """Whether the configuration or pillar gives this minion a type of resource to manage.

    Many a pillar has a key `resources` that means something else, so the type must have code.
    """
    types_in = find("salt.utils.resources:enabled_resource_types") or find(
        "salt.utils.resources:pillar_resources_tree"
    )
    types = types_in(opts) if types_in and can_manage_resources() else ()
    loader = salt.loader.resource(opts) if types else {}
    return any(f"{name}.discover" in loader for name in types)


def can_manage_resources() -> bool:
    needed = (name for name in NAMES if name.feature == _RESOURCES and "Minion." in name.path)
    return all(find(name.path) for name in needed)
