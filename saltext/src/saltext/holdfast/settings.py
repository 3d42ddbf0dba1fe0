"""The `holdfast:` section of the master's config."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

from .errors import InputError
from .fields import Fields

DAY = 86400
# Agents remember a jid for 14 days. A job that could wait longer could run twice.
LONGEST_TTL = 13 * DAY
MAX_DESTINATIONS = 32
MARK = "holdfast_delivery"  # the key in a publish's metadata that tells agents how the job waits
GRANT = "holdfast_grant"  # in a waiting job's load: how its publisher was allowed to
DEFAULT_STATE_DIR = "var/lib/holdfast-master"  # under Salt's root_dir
NAME = re.compile(r"[A-Za-z0-9_][A-Za-z0-9_.-]{0,63}")
NAME_RULE = "must be 1 to 64 letters, digits, '_', '.' or '-'"
_MIB = 1 << 20
# The master's own chatter, some of which carries passwords. The last is a bare jid.
_UNJOURNALLED = (
    "salt/auth",
    "salt/job/*/new",
    "salt/job/*/publish",
    "salt/job/*/error",
    "minion/refresh/*",
    "holdfast/fleet/*",
    "[0-9]" * 20,
)


def matches_any(text: str, patterns: Iterable[str]) -> bool:
    return any(fnmatchcase(text, pattern) for pattern in patterns)


@dataclass(frozen=True)
class Delivery:
    functions: tuple[str, ...]
    exclude: tuple[str, ...]
    stock_minions: tuple[str, ...]
    ttl: float
    max_ttl: float
    serial: bool
    rate: float


@dataclass(frozen=True)
class Destination:
    name: str
    returner: str
    functions: tuple[str, ...]
    save_load: bool
    timeout: float
    options: dict[str, Any] = field(repr=False)


@dataclass(frozen=True)
class Bounds:
    keep_seconds: float
    max_bytes: int


@dataclass(frozen=True)
class Settings:
    job_cache: str
    state_dir: Path
    former_state_dir: Path | None  # where a store is moved from, unless state_dir was set
    chosen_metrics_file: Path | None
    cluster: str  # its id, if this master is in one
    cluster_peers: int  # the other nodes that its config names
    database: str = field(repr=False)  # empty for SQLite
    delivery: Delivery
    destinations: dict[str, Destination]
    storage: Bounds
    journal: Bounds
    fleet: Bounds
    journal_include: tuple[str, ...]
    journal_exclude: tuple[str, ...]
    stop_timeout: float
    # Salt's own.
    master_name: str
    publish_ports: tuple[int, ...]
    workers: int
    caches_grains: bool

    @property
    def metrics_file(self) -> Path:
        return self.chosen_metrics_file or self.state_dir / "metrics.prom"

    def journals(self, tag: str) -> bool:
        return matches_any(tag, self.journal_include) and not matches_any(tag, self.journal_exclude)


def real_job_cache(opts: Mapping[str, Any]) -> str:
    """Never fails: the master must keep its job cache whatever else is wrong in our section."""
    section = opts.get("holdfast")
    name = section.get("job_cache") if isinstance(section, Mapping) else None
    return name if isinstance(name, str) and name not in ("", "holdfast") else "local_cache"


def parse(opts: Mapping[str, Any]) -> Settings:
    try:
        _check_salt_options(opts)
        return _parse(Fields(opts.get("holdfast"), "holdfast"), opts)
    except InputError as error:
        raise InputError(f"master config ({opts.get('conf_file', 'master')}): {error}") from None


def _check_salt_options(opts: Mapping[str, Any]) -> None:
    if opts.get("master_job_cache") != "holdfast":
        raise InputError("'master_job_cache' must be 'holdfast'")
    if not opts.get("job_cache", True):
        raise InputError("'job_cache' must be true, or Salt shows holdfast no returns")
    if opts.get("ext_job_cache"):
        raise InputError("'ext_job_cache' must be unset, or Salt shows holdfast no returns")


def _parse(top: Fields, opts: Mapping[str, Any]) -> Settings:
    if top.text("job_cache", "local_cache") == "holdfast":
        raise top.error("job_cache", "must name the real cache, such as local_cache")
    database = top.text("database", "")
    if database and not database.startswith("postgresql://"):
        raise top.error("database", "must be a postgresql:// URL, or unset for SQLite")
    state_dir = _path(top, "state_dir")
    storage, journal, engines = (top.section(key) for key in ("storage", "journal", "engines"))
    fleet = top.section("fleet")
    settings = Settings(
        job_cache=real_job_cache(opts),
        state_dir=state_dir or Path(opts.get("root_dir") or "/", DEFAULT_STATE_DIR),
        former_state_dir=None if state_dir else Path(opts["cachedir"], "holdfast"),
        chosen_metrics_file=_path(top, "metrics_file"),
        cluster=str(opts.get("cluster_id") or ""),
        cluster_peers=len(set(opts.get("cluster_peers") or ()) - _own_names(opts)),
        database=database,
        delivery=_delivery(top.section("delivery")),
        destinations=_destinations(top.section("returners")),
        storage=_bounds(storage, 14 * DAY, 4096 * _MIB),
        journal=_bounds(journal, DAY, 1024 * _MIB),
        fleet=_bounds(fleet, 30 * DAY, 256 * _MIB),
        journal_include=journal.texts("include", ("*",)),
        journal_exclude=journal.texts("exclude", _UNJOURNALLED),
        stop_timeout=engines.number("stop_timeout", 10, 0, 3600),
        master_name=str(opts.get("id") or "master").removesuffix("_master"),
        publish_ports=_publish_ports(opts),
        workers=int(opts.get("worker_threads") or 1),
        caches_grains=bool(opts.get("minion_data_cache", True)),
    )
    for section in (top, storage, journal, fleet, engines):
        section.finish()
    return settings


def _publish_ports(opts: Mapping[str, Any]) -> tuple[int, ...]:
    main = opts.get("publish_port", 4505)
    others = (opts.get("transport_opts") or {}).values()
    return tuple(sorted({int(main), *(int(other.get("publish_port", main)) for other in others)}))


def _path(fields: Fields, key: str) -> Path | None:
    if not fields.has(key):
        return None
    if not Path(fields.text(key)).is_absolute():
        raise fields.error(key, "must be an absolute path")
    return Path(fields.text(key))


def _bounds(fields: Fields, keep_seconds: float, max_bytes: int) -> Bounds:
    return Bounds(
        fields.number("keep_seconds", keep_seconds, 60),
        int(fields.number("max_bytes", max_bytes, _MIB)),
    )


def _own_names(opts: Mapping[str, Any]) -> set[object]:
    interface = str(opts.get("interface")).strip("[]")  # salt-master adds those to IPv6
    return {str(opts.get("id")).removesuffix("_master"), opts.get("id"), interface}


def _delivery(fields: Fields) -> Delivery:
    max_ttl = fields.number("max_ttl", 7 * DAY, 1, LONGEST_TTL)
    delivery = Delivery(
        functions=fields.texts("functions"),
        exclude=fields.texts("exclude"),
        stock_minions=fields.texts("stock_minions"),
        ttl=fields.number("ttl", min(3600, max_ttl), 1, max_ttl),
        max_ttl=max_ttl,
        serial=fields.flag("serial", True),
        rate=fields.number("rate", 50, 1, 100_000),
    )
    fields.finish()
    return delivery


def _destinations(fields: Fields) -> dict[str, Destination]:
    destinations: dict[str, Destination] = {}
    for name in fields.keys():  # noqa: SIM118 (not a dict)
        if not isinstance(name, str) or not NAME.fullmatch(name):
            raise fields.error(name, NAME_RULE)
        if len(destinations) == MAX_DESTINATIONS:
            raise fields.error(name, f"is one more than the limit of {MAX_DESTINATIONS} returners")
        entry = fields.section(name)
        destinations[name] = Destination(
            name=name,
            returner=entry.text("returner", name),
            functions=entry.texts("functions"),
            save_load=entry.flag("save_load"),
            timeout=entry.number("timeout", 30, 0.1, 3600),
            options=entry.mapping("options"),
        )
        if destinations[name].returner == "holdfast":
            raise entry.error("returner", "cannot be holdfast itself")
        entry.finish()
    return destinations
