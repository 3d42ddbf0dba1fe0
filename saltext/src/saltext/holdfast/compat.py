"""With `workers`, all that calls into Salt, and so all that differs between its releases."""

import asyncio
import contextlib
import ctypes
import errno
import importlib
import inspect
import io
import logging
import os
import signal
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import cache, cached_property, reduce, wraps
from multiprocessing.process import BaseProcess
from pathlib import Path
from typing import Any, NamedTuple

import salt.acl
import salt.cache
import salt.client
import salt.exceptions
import salt.loader
import salt.loader.context
import salt.utils.args
import salt.utils.event
import salt.utils.jid
import salt.utils.minions
import salt.utils.process
import salt.version

from . import codec, targets
from .errors import HoldfastError, InputError, StoreError, one_line
from .extension import Extension
from .job_cache import JobCache
from .rights import SaltRights
from .settings import real_job_cache
from .signatures import AcceptedKey

log = logging.getLogger(__name__)

_PR_SET_PDEATHSIG = 1
_STOP_SIGNALS = (signal.SIGTERM, signal.SIGINT)
_PUBLISH_SECONDS = 60
_PING_SECONDS = 3
_EVENT_OVERHEAD_BYTES = 256

NEWEST_TESTED = {3006: 30, 3007: 17, 3008: 7}


class Name(NamedTuple):
    """A name that is no part of Salt's API, and that Salt may change without notice."""

    # "module:attribute", or "module:'text'" for a word that only that module's source shows.
    path: str
    feature: str  # what is lost without it
    since: int = 3006  # the first line of releases that has it


_RECORDING = "recording jobs and returns"
_DELIVERY = "delivery to minions that were away"
_CLUSTERS = "delivery and returners in a master cluster"
_REPAIR = "giving the job cache the results that it lost"
_ORCHESTRATION = "the holdfast states in orchestrations"
_RESUMING = "telling an orchestration that ended from one that was cut off"
_BATCHES = "holdfast.run in batches"
_FLEET = "telling a minion that has hung up from a master that has stalled"
FILES = "answering many questions about files at once"
COUNT = "telling minions behind a broker, or on WebSocket, that they miss jobs"
GRAINS = "keeping the cached grains of a minion that has no Python"
_MODULES = "returners and live engines"
GATE = "keeping minions from speaking for each other"
_WAIT_FOR = "wait_for in orchestrations"
_RIGHTS = "cancelling waiting jobs whose publishers have lost their rights"

NAMES = (
    # First, or Salt's imports go round in a circle.
    Name("salt.master:'minions=minions'", _RECORDING),
    Name("salt.loader.context:loader_ctxvar", _RECORDING),
    Name("salt.loader.lazy:'self.func'", _RECORDING),
    Name("salt.config:'__role'", "the engine and the holdfast states"),
    Name("salt.config:'keys.cache_driver'", "keys that are not kept in files", since=3008),
    Name("salt.utils.event:'_stamp'", "the times of events"),
    Name("salt.channel.server:PubServerChannel.factory", _DELIVERY),
    Name("salt.channel.server:PubServerChannel.publish", _DELIVERY),
    Name("salt.utils.channel:iter_transport_opts", _DELIVERY),
    Name("salt.master:'endswith(\"/publish\")'", _CLUSTERS, since=3007),
    Name("salt.master:'__peer_id'", _CLUSTERS, since=3007),
    Name("salt.master:'name=\"EventMonitor\"'", _CLUSTERS, since=3007),
    Name("salt.returners.local_cache:'\"return.p\"'", _REPAIR),
    Name("salt.returners.local_cache:'\".load.p\"'", _REPAIR),
    Name("salt.utils.minions:CkMinions.check_minions", _ORCHESTRATION),
    Name("salt.acl:PublisherACL.cmd_is_blacklisted", _BATCHES),
    Name("salt.utils.args:condition_input", _BATCHES),
    Name("salt.utils.minions:nodegroup_comp", _BATCHES),
    Name("salt.state:STATE_INTERNAL_KEYWORDS", _ORCHESTRATION),
    Name("salt.state:'__orchestration_jid__'", _ORCHESTRATION),
    Name("salt.state:State.call_high", _RESUMING),
    Name("salt.channel.client:ReqChannel.factory", _FLEET),
    Name("salt.master:ClearFuncs.ping", _FLEET),
    Name("salt.client.mixins:SyncClientMixin.low", _RESUMING),
    Name("salt.fileserver:Fileserver.file_envs", FILES),
    Name("salt.fileserver:Fileserver.file_hash_and_stat", FILES),
    Name("salt.master:SMaster.secrets", COUNT),
    Name("salt.master:'[\"serial\"].value += 1'", COUNT),
    Name("salt.master:AESFuncs.run_func", GRAINS),
    Name("salt.master:MWorker._handle_aes", GATE),
    Name("salt.master:AESFuncs._syndic_return", GATE),
    Name("salt.state:State.requisite_in", _WAIT_FOR),
    Name("salt.auth:LoadAuth.get_groups", _RIGHTS),
    Name("salt.auth:LoadAuth.get_tok", _RIGHTS),
    Name("salt.utils.master:get_values_of_matching_keys", _RIGHTS),
    Name("salt.utils.minions:CkMinions.auth_check", _RIGHTS),
    Name("salt.utils.minions:CkMinions.fill_auth_list", _RIGHTS),
    Name("salt.minion:MasterMinion", _MODULES),
    Name("salt.loader.lazy:LazyLoader.missing_fun_string", _MODULES),
)


def _exists(path: str) -> bool:
    module_name, _, member = path.partition(":")
    try:
        module = importlib.import_module(module_name)
        if member.startswith("'"):
            return member.strip("'") in Path(inspect.getfile(module)).read_text(encoding="utf-8")
        reduce(getattr, member.split("."), module)
    except (ImportError, AttributeError, OSError):
        return False
    return True


@cache
def lost_features() -> tuple[str, ...]:
    """A sentence for each feature that needs a name which the installed Salt lacks."""
    lost: dict[str, list[str]] = {}
    for name in NAMES:
        if salt.version.__version_info__[0] >= name.since and not _exists(name.path):
            lost.setdefault(name.feature, []).append(name.path)
    return tuple(
        f"{feature} may not work: Salt {salt.version.__version__} lacks {', '.join(paths)}"
        for feature, paths in lost.items()
    )


def has_names_for(feature: str) -> bool:
    return all(_exists(name.path) for name in NAMES if name.feature == feature)


def _place_in_cache(minion: str, kind: str) -> tuple[str, str]:
    """From 3008 on, grains and pillar each have a bank. Before, one entry holds both."""
    has_banks = salt.version.__version_info__[0] >= 3008
    return (kind, minion) if has_banks else (f"minions/{minion}", "data")


def cached_grains(data_cache: Any, minion: str) -> tuple[dict[str, Any], float] | None:
    place = _place_in_cache(minion, "grains")
    try:
        data = data_cache.fetch(*place) if data_cache.contains(*place) else None
        grains = data if place[0] == "grains" or not data else data.get("grains")
        if not grains or not isinstance(grains, dict):
            return None
        return grains, float(data_cache.updated(*place) or 0)
    except Exception as error:  # a cache is any module
        raise StoreError(f"the minion data cache: {one_line(error)}") from None


def release_warnings() -> list[str]:
    line, point = salt.version.__version_info__[:2]
    installed = f"Salt {salt.version.__version__}"
    if line not in NEWEST_TESTED:
        return [f"{installed} is not a release that holdfast knows; trying it"]
    if (point or 0) > NEWEST_TESTED[line]:
        tested = f"{line}.{NEWEST_TESTED[line]}"
        return [f"{installed} is newer than {tested}, which holdfast was tested with"]
    return []


def plain(dunder: Any) -> Any:
    """What a loader's dunder stands for. It works itself only inside that loader's calls."""
    is_proxy = isinstance(dunder, salt.loader.context.NamedLoaderContext)
    return dunder.value() if is_proxy else dunder


def own_state_arguments(keywords: Mapping[str, Any]) -> dict[str, Any]:
    """A state's keywords, less those that are Salt's business."""
    import salt.state

    theirs = salt.state.STATE_INTERNAL_KEYWORDS | {"name", "names", "aggregate"}
    return {k: v for k, v in keywords.items() if k not in theirs and not k.startswith("__")}


@contextlib.contextmanager
def open_extension(opts: Any) -> Iterator[Extension]:
    with contextlib.closing(SaltMaster(dict(plain(opts)))) as master:
        yield Extension(master.opts, master)


def hang_up_on_bus(runner_globals: Mapping[str, Any]) -> None:
    """For a runner that may outlast a restart of the master. Salt fires its result next, and on
    the old connection 3006 would end in a traceback, with exit status 1."""
    with contextlib.suppress(KeyError, AttributeError, ReferenceError):
        runner_globals["__jid_event__"].event.close_pull()


def refusing_slips(runner: Callable[..., Any]) -> Callable[..., Any]:
    """Salt answers arguments that do not fit a runner with its docstring, and exit status 0."""
    signature = inspect.signature(runner)
    takes_any = any(p.kind is p.VAR_KEYWORD for p in signature.parameters.values())

    @wraps(runner)
    def checked(*arguments: Any, **keywords: Any) -> Any:
        own = {k: v for k, v in keywords.items() if takes_any or not k.startswith("__")}
        try:
            signature.bind(*arguments, **own)
        except TypeError as error:
            runner.__globals__["__context__"]["retcode"] = 1
            taken = ", ".join(signature.parameters) or "no arguments"
            comment = f"{one_line(error)}. It takes {taken}"
            return {"result": False, "comment": comment, "retcode": 1}
        return runner(*arguments, **own)

    del checked.__wrapped__  # or Salt would look through to the runner's own signature
    return checked


class SaltMaster:
    """The real `extension.Master`. Each connection is made when it is first needed."""

    def __init__(self, opts: dict[str, Any]) -> None:
        self.opts = opts
        self._bus: Any = None
        self._client: Any = None
        self._cache = JobCache(opts, self._job_cache)
        self.rights = SaltRights(opts)

    def close(self) -> None:
        for connection in (self._bus, self._client):
            if connection is not None:
                connection.destroy()
        self._bus = self._client = None

    def problems(self) -> list[str]:
        return list(lost_features())

    def warnings(self) -> list[str]:
        return release_warnings()

    def accepted_key(self, minion: str) -> AcceptedKey | None:
        if "/" in minion or "\0" in minion or minion.startswith("."):
            return None
        if self.opts.get("keys.cache_driver", "localfs_key") != "localfs_key":  # 3008
            entry = self._key_cache.fetch("keys", minion)
            if not entry or entry.get("state") != "accepted":
                return None
            return AcceptedKey(entry["pub"], self._key_cache.updated("keys", minion) or 0)
        try:
            with (self._key_directory / minion).open() as file:
                # Not mtime, which accepting a key, by moving its file, leaves as it was.
                return AcceptedKey(file.read(), os.fstat(file.fileno()).st_ctime)
        except (FileNotFoundError, IsADirectoryError, UnicodeError):
            return None
        except OSError as error:
            if error.errno == errno.ENAMETOOLONG:
                return None
            raise StoreError(f"cannot read the key of {minion}: {error.strerror}") from None

    def accepted(self) -> list[str]:
        if self.opts.get("keys.cache_driver", "localfs_key") != "localfs_key":
            return self.resolve("*", "glob")
        try:
            with os.scandir(self._key_directory) as entries:
                return [one.name for one in entries if one.name[0] != "." and one.is_file()]
        except OSError as error:
            raise StoreError(f"cannot list {self._key_directory}: {error.strerror}") from None

    @property
    def _key_directory(self) -> Path:
        root = self.opts["cluster_pki_dir" if self.opts.get("cluster_id") else "pki_dir"]
        return Path(root, "minions")

    def cached_grains(self, minion: str) -> tuple[dict[str, Any], float] | None:
        try:
            data_cache = self._data_cache
        except Exception as error:  # a cache is any module
            raise StoreError(f"the minion data cache: {one_line(error)}") from None
        return cached_grains(data_cache, minion)

    @cached_property
    def _data_cache(self) -> Any:
        return salt.cache.Cache(self.opts)

    def workers_answer(self) -> bool:
        import salt.channel.client

        interface = self.opts["interface"].strip("[]")  # salt-master adds those
        host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(interface, interface)
        uri = f"tcp://{f'[{host}]' if ':' in host else host}:{self.opts['ret_port']}"
        try:
            factory = salt.channel.client.ReqChannel.factory
            with factory(self.opts, crypt="clear", master_uri=uri) as channel:
                return bool(channel.send({"cmd": "ping"}, tries=1, timeout=_PING_SECONDS))
        except Exception as error:  # each transport has its own
            log.debug("holdfast: the master's workers do not answer: %s", error)
            return False

    @cached_property
    def _key_cache(self) -> Any:
        return salt.cache.Cache(self.opts, driver=self.opts["keys.cache_driver"])

    def fire(self, tag: str, data: dict[str, Any]) -> None:
        try:
            if self._bus is None:
                self._bus = salt.utils.event.get_master_event(
                    self.opts, self.opts["sock_dir"], listen=False
                )
            self._bus.fire_event(data, tag)
        except Exception as error:  # what the event tells of has happened all the same
            log.warning("holdfast: cannot fire %s: %s", tag, error)
            self._bus = None

    @cached_property
    def _publishers(self) -> tuple[asyncio.AbstractEventLoop, list[Any]]:
        # Internal API, but LocalClient would overwrite the cached job and announce it as new.
        import salt.master  # isort: skip (first, or Salt's imports go round in a circle)
        import salt.channel.server
        import salt.utils.channel

        loop = asyncio.new_event_loop()
        asyncio.set_event_loop(loop)
        return loop, [
            salt.channel.server.PubServerChannel.factory(opts)
            for _, opts in salt.utils.channel.iter_transport_opts(self.opts)
        ]

    def prepare_to_publish(self) -> None:
        _ = self._publishers, self._job_cache("get_load")

    def republish(self, load: dict[str, Any]) -> None:
        loop, channels = self._publishers
        if "master_id" in self.opts:
            load = {"master_id": self.opts["master_id"], **load}
        if salt.version.__version_info__[:2] >= (3008, 7):
            # For the minion alone: another minion may have run it for the same resources.
            load = {**load, "resource_owners": {}}
        for channel in channels:
            outcome = channel.publish(dict(load))
            if inspect.isawaitable(outcome):  # from 3007
                loop.run_until_complete(asyncio.wait_for(outcome, _PUBLISH_SECONDS))
        if self.opts.get("cluster_id"):
            self._publish_on_peers(load)

    def _publish_on_peers(self, load: dict[str, Any]) -> None:
        """Each peer publishes what another fires under such a tag, as for an ordinary job."""
        if len(codec.pack(load)) > self.opts["max_event_size"] - _EVENT_OVERHEAD_BYTES:
            # Salt would trim it, and the minion would run what is left.
            raise HoldfastError(f"job {load['jid']} is too large for max_event_size")
        self.fire(f"salt/job/{load['jid']}/redelivery/publish", dict(load))

    @cached_property
    def _returners(self) -> Any:
        functions = salt.loader.minion_mods(self.opts, utils=salt.loader.utils(self.opts))
        return salt.loader.returners(self.opts, functions)

    def _job_cache(self, function: str) -> Any:
        return self._returners[f"{real_job_cache(self.opts)}.{function}"]

    def restore_in_cache(self, load: dict[str, Any], minions: list[str]) -> None:
        self._cache.restore_load(load, minions)

    def cached_results(self, jid: str, minions: Iterable[str]) -> dict[str, dict[str, Any]]:
        return self._cache.results(jid, minions)

    def cache_result(self, load: dict[str, Any]) -> None:
        self._cache.give(load)

    def cache_runner_result(self, jid: str, result: dict[str, Any]) -> None:
        load = {"id": self.opts["id"], "jid": jid, "fun": result["fun"], "return": result}
        self.restore_in_cache({**load, "tgt": self.opts["id"]}, [self.opts["id"]])
        self._job_cache("returner")(load)

    def resolve(self, tgt: object, tgt_type: str) -> list[str]:
        # Greedy would add every minion whose grains are unknown, and each gets the job by its id.
        found = salt.utils.minions.CkMinions(self.opts).check_minions(tgt, tgt_type, greedy=False)
        return sorted(found["minions"])

    def unjudged(self, tgt: Any, tgt_type: str) -> list[str]:
        words = self._words_of(tgt, tgt_type)
        kinds = targets.needs(words)
        if not kinds:
            return []
        if not self.opts["minion_data_cache"]:  # Salt then judges no compound target at all
            return sorted(self.accepted())
        unknown = {minion for minion in self.accepted() if not self._has_cached(minion, kinds)}
        if unknown:
            unknown &= set(self.resolve(targets.bound(words, widest=True), "compound"))
            unknown -= set(self.resolve(targets.bound(words, widest=False), "compound"))
        return sorted(unknown)

    def _words_of(self, tgt: Any, tgt_type: str) -> list[str]:
        if tgt_type == "nodegroup":
            tgt = [f"N@{tgt}"]
        elif tgt_type != "compound":
            tgt = targets.ALIKE.get(tgt_type, "")
        words: list[str] = []
        for word in tgt.split() if isinstance(tgt, str) else map(str, tgt):
            if word.startswith("N@"):
                words += salt.utils.minions.nodegroup_comp(word[2:], self.opts["nodegroups"])
            else:
                words.append(word)
        return words

    def _has_cached(self, minion: str, kinds: set[str]) -> bool:
        places = [_place_in_cache(minion, kind) for kind in kinds]
        try:
            return all(self._data_cache.contains(*place) for place in places)
        except Exception as error:  # a cache is any module
            raise StoreError(f"the minion data cache: {one_line(error)}") from None

    def cached_job(self, jid: str) -> dict[str, Any]:
        return dict(self._job_cache("get_load")(jid) or {})

    def authorise(self, request: dict[str, Any], user: str) -> dict[str, Any]:
        load = {**request, "user": user, "ret": ""}
        blacklist = salt.acl.PublisherACL(self.opts["publisher_acl_blacklist"])
        if blacklist.user_is_blacklisted(user) or blacklist.cmd_is_blacklisted(load["fun"]):
            raise HoldfastError(f"publisher_acl_blacklist forbids {load['fun']} to {user}")
        load["arg"] = salt.utils.args.condition_input(load["arg"], load.pop("kwarg"))
        if load["tgt_type"] == "nodegroup":  # minions do not know the master's groups
            words = salt.utils.minions.nodegroup_comp(load["tgt"], self.opts["nodegroups"])
            load.update(tgt=" ".join(words), tgt_type="compound")
        return load

    def new_jid(self) -> str:
        return str(salt.utils.jid.gen_jid(self.opts))

    def publish(self, request: dict[str, Any]) -> tuple[str, list[str]]:
        try:
            try:
                answer = self._run_job(request)
            except salt.exceptions.AuthenticationError:  # a master that restarts makes a new key
                self.close()
                answer = self._run_job(request)
        except salt.exceptions.SaltException as error:
            raise HoldfastError(f"the master did not publish the job: {one_line(error)}") from None
        if not answer:
            raise HoldfastError("the master did not publish the job: no minion matches the target")
        return str(answer["jid"]), sorted(answer["minions"])

    def _run_job(self, request: dict[str, Any]) -> Any:
        if self._client is None:
            # From the file: an orchestration's own options are a mixture with a minion's.
            self._client = salt.client.get_local_client(self.opts["conf_file"])
        # It prints that no minion matches, which would spoil `--out=json`.
        with contextlib.redirect_stdout(io.StringIO()):
            return self._client.run_job(**request, timeout=_PUBLISH_SECONDS, listen=False)


def _function(loader: Any, kind: str, name: str) -> Any:
    if name not in loader:
        raise InputError(f"{kind} {one_line(loader.missing_fun_string(name))}")
    return loader[name]


class Returner:
    """A stock returner module, loaded at its first use as `event_return` would load it."""

    def __init__(self, opts: Mapping[str, Any], module: str) -> None:
        self._opts = dict(opts)
        self._module = module

    @cached_property
    def _minion(self) -> Any:
        import salt.minion

        return salt.minion.MasterMinion(self._opts, states=False, rend=False, matcher=False)

    def lookup(self, name: str) -> Callable[..., Any]:
        loader = self._minion.returners
        try:
            function = _function(loader, "returner", f"{self._module}.{name}")
        except InputError:
            loader.clear()  # so that a library installed later is found
            raise

        def call(*arguments: object) -> object:
            return function(*arguments)

        call.__module__ = function.func.__module__  # the name of its logger
        return call


def find_engine_start(opts: Mapping[str, Any], module: str) -> Callable[..., Any]:
    loader = salt.loader.engines(dict(opts), {}, {}, salt.loader.utils(dict(opts)))
    start: Callable[..., Any] = _function(loader, "engine", f"{module}.start").func
    return start


def run_engine(opts: dict[str, Any], module: str, arguments: dict[str, Any]) -> None:
    """Be that engine, with the dunders that Salt gives one. New loaders pick up edited code."""
    utils = salt.loader.utils(opts)
    runners = salt.loader.runner(opts, utils=utils)
    functions = salt.loader.minion_mods(opts, utils=utils)
    loader = salt.loader.engines(opts, functions, runners, utils)
    start = _function(loader, "engine", f"{module}.start")

    def on_signal(*_: object) -> None:
        for number in _STOP_SIGNALS:
            signal.signal(number, signal.SIG_IGN)
        try:
            if f"{module}.stop" in loader:
                loader[f"{module}.stop"]()
        except Exception:
            log.exception("holdfast: stop() of engine module %s failed", module)
        raise SystemExit(0)  # lets the engine's `finally` blocks run

    for number in _STOP_SIGNALS:
        signal.signal(number, on_signal)
    start(**arguments)


def fork(title: str, body: Callable[[], None]) -> BaseProcess:
    """Run `body` in a child that has Salt's logging and a title, and cannot outlive us."""
    parent = os.getpid()

    def tied() -> None:
        for number in _STOP_SIGNALS:
            signal.signal(number, signal.SIG_DFL)
        signal.pthread_sigmask(signal.SIG_UNBLOCK, _STOP_SIGNALS)
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, int(signal.SIGKILL))
        if os.getppid() == parent:
            body()

    process: BaseProcess = salt.utils.process.Process(target=tied, name=title)
    # Held back until the child has dropped our handlers.
    signal.pthread_sigmask(signal.SIG_BLOCK, _STOP_SIGNALS)
    try:
        process.start()
    finally:
        signal.pthread_sigmask(signal.SIG_UNBLOCK, _STOP_SIGNALS)
    return process
