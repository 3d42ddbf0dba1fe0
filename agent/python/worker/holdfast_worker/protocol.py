"""Every message between this process and the daemon.

agent/python/protocol.h has the same structs, and says what each means.
"""

from __future__ import annotations

import dataclasses
from dataclasses import dataclass
from typing import Any, Literal, TypeVar

LINK_VERSION = 4
SOCKET_VERSION = 1

Fetch = Literal["none", "fetched", "failed", "postponed"]
Step = Literal["forked", "ready", "changed", "overdue", "ended"]
Errand = Literal["request", "event", "result", "leave", "pillar", "keys_removed", "ahead"]
Leave = Literal["given", "withheld", "later", "never"]
Use = Literal["yours", "other", "again"]


@dataclass
class Message:
    pass


@dataclass
class Master(Message):
    name: str
    ip: str
    port: int
    transport: str = ""

    @property
    def uri(self) -> str:
        host = f"[{self.ip}]" if ":" in self.ip else self.ip
        return f"tcp://{host}:{self.port}"


@dataclass
class Start(Message):
    version: int
    daemon_version: str
    config_dir: str
    minion_id: str
    options: dict[str, Any]
    own_grains: bool
    ignore_files: bool
    log_level: str
    state_dir: str
    results_dir: str
    request_socket: str
    idle_seconds: float
    native_functions: list[str]
    timeouts: dict[str, float]
    outage_seconds: float
    group_name: str
    masters: list[str]
    first_group: bool
    master: Master | None
    pillar: dict[str, Any]
    has_pillar: bool
    snapshot: bytes | None
    timetable: bytes | None
    reload: bool
    wanted_at: float

    @property
    def group(self) -> str:
        """A name for the group that a failover does not change."""
        return self.masters[0] if self.masters else ""


@dataclass
class Run(Message):
    key: str
    attempt: str
    master: str
    load: dict[str, Any]
    may_wait: bool


@dataclass
class Match(Message):
    load: dict[str, Any]


@dataclass
class Event(Message):
    tag: str
    data: dict[str, Any]


@dataclass
class Refresh(Message):
    master: Master | None


@dataclass
class NewPillar(Message):
    pass


@dataclass
class NewAddress(Message):
    master: Master


@dataclass
class RunStartupStates(Message):
    master: str


@dataclass
class Wake(Message):
    pass


@dataclass
class Retire(Message):
    pass


Request = Run | Match | Event | Refresh | NewPillar | NewAddress | RunStartupStates | Wake | Retire


@dataclass
class Numbered(Message):
    id: int
    connected: bool
    request: Request


@dataclass
class Bus(Message):
    length_prefix: bool
    pub_path: str = ""
    pull_path: str = ""
    host: str = ""
    pub_port: int = 0
    pull_port: int = 0
    token: str = ""


@dataclass
class Salt(Message):
    version: str
    warning: str
    bus: Bus


@dataclass
class Definition(Message):
    source: str
    options: Any
    fingerprint: str


@dataclass
class Snapshot(Message):
    has_pillar: bool
    grains: dict[str, Any]
    inexact_grains: list[str]
    environment: list[bytes]
    verdicts: dict[str, bool]
    native_matching: bool
    beacons: dict[str, Definition]
    config_engines: dict[str, Definition]
    pillar_engines: dict[str, Definition] | None
    startup_states: bool
    state_queue_dir: str
    memory: bytes


@dataclass
class Timetable(Message):
    memory: bytes
    due: float | None
    has_jobs: bool


@dataclass
class Alive(Message):
    pass


@dataclass
class Busy(Message):
    what: str
    progress: bool


@dataclass
class Done(Message):
    id: int
    error: str | None = None
    pid: int = 0
    matched: bool = False
    pillar: Fetch = "none"
    reason: str = ""


@dataclass
class Leaving(Message):
    outdated: bool


@dataclass
class MasterNames(Message):
    masters: list[str]


@dataclass
class StartChild(Message):
    kind: str
    name: str
    options: Any
    start: Start


@dataclass
class StopChild(Message):
    kind: str
    name: str


@dataclass
class StopTimeout(Message):
    seconds: float


@dataclass
class ChildNews(Message):
    kind: str
    name: str
    step: Step
    pid: int = 0
    how: str = ""


@dataclass
class Ask(Message):
    version: int
    kind: Errand
    group: str
    master: str | None
    jid: Any
    any_group: bool
    timeout: float
    try_timeout: float
    load: Any


@dataclass
class Outcome(Message):
    error: str = ""
    timed_out: bool = False
    cut_off: bool = False


@dataclass
class UnstoredResult(Message):
    uid: str
    content: dict[str, Any]


@dataclass
class LeaveWanted(Message):
    key: str
    attempt: str
    pid: int


@dataclass
class PillarOffer(Message):
    group: str
    pid: int
    pillar: Any


@dataclass
class PillarVerdict(Message):
    verdict: Use
    pillar: Any


BY_NAME = {kind.__name__: kind for kind in Message.__subclasses__()}

_M = TypeVar("_M", bound=Message)


def encode(value: Any) -> Any:
    if isinstance(value, Message):
        fields = {name: encode(member) for name, member in vars(value).items()}
        return {"type": type(value).__name__, **fields}
    if isinstance(value, dict) and isinstance(next(iter(value.values()), None), Message):
        return {name: encode(item) for name, item in value.items()}
    return value


def decode(fields: dict[str, Any], kind: type[_M]) -> _M:
    """Raises TypeError, naming it, for a field that is missing and has no default."""
    members = {}
    for field in dataclasses.fields(kind):
        if field.name in fields:
            member, annotation = fields[field.name], str(field.type).split()[0]
            nested = member is not None and (annotation in BY_NAME or annotation == "Request")
            members[field.name] = decode_any(member) if nested else member
    return kind(**members)


def decode_any(fields: dict[str, Any]) -> Message:
    return decode(fields, BY_NAME[fields["type"]])
