"""A minion's hello, `present` or goodbye. It is signed, but a minion may sign anything."""

import ipaddress
import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from ..errors import one_line
from .trail import Clue

HELLO, PRESENT, GOODBYE = "hello", "present", "goodbye"
STOPS = ("shutdown", "reboot", "poweroff", "upgrade")
PROBLEMS = (
    "config_refused",
    "change_undone",
    "worker_broken",
    "spool_not_durable",
    "job_runs_long",
    "dropping_publishes",
    "clock_skewed",
)
_LONGEST_NAME = 64
_MOST = 2**53
_SKEW_SECONDS = 90  # a word may wait for a busy master for a minute


@dataclass(frozen=True)
class Word:
    minion: str
    kind: str
    time: float  # when it reached the master
    run: str = ""  # of the daemon
    via: str = ""  # the minion's name for this master
    sequence: int = 0
    reason: str = ""
    successor: str = ""
    clue: Clue | None = None
    probe_interval: float = 0
    present_interval: float = 0
    has_alternatives: bool = False  # other masters to fail over to
    fleet: tuple[int, int] = (0, 0)  # the size and the workers that it knows of
    facts: Mapping[str, Any] | None = None
    account: Mapping[str, Any] | None = None  # of how it came to connect
    is_forwarded: bool = False  # by another node of the cluster


def parse(minion: str, kind: str, data: Mapping[str, Any], time: float, signed: int) -> Word:
    """`signed` is the time by the minion's clock."""
    fleet, outage = _mapping(data.get("fleet")), data.get("outage")
    return Word(
        minion,
        kind,
        time,
        run=_name(data.get("run")),
        via=_text(data.get("master")),
        sequence=int(_number(data.get("sequence"))),
        reason=_name(data.get("reason")),
        successor=_text(data.get("successor")),
        clue=_clue(_mapping(data.get("trail"))),
        probe_interval=_number(data.get("probe_interval")),
        present_interval=_number(data.get("present_interval")),
        has_alternatives=_number(data.get("alternatives")) > 0,
        fleet=(int(_number(fleet.get("fleet_size"))), int(_number(fleet.get("workers")))),
        facts={
            "version": _name(data.get("version")) or None,
            "salt_version": _name(data.get("salt_version")) or None,
            "results_waiting": int(_number(data.get("results_waiting"))),
            "problems": _problems(data, signed - time),
        },
        account={
            "reason": _name(data.get("reason")),
            "cause": _name(data.get("last_run" if outage is None else "cause")) or None,
            "detail": _text(data.get("detail")) or None,
            "outage": None if outage is None else _number(outage),
            "boot_id": _name(data.get("boot_id")),
        },
    )


def _problems(data: Mapping[str, Any], clock_ahead: float) -> list[str]:
    told = {**_mapping(data.get("problems")), "dropping_publishes": data.get("dropping_publishes")}
    told["clock_skewed"] = None
    if abs(clock_ahead) > _SKEW_SECONDS:
        way = "ahead of" if clock_ahead > 0 else "behind"
        told["clock_skewed"] = f"{abs(clock_ahead) / 60:.0f} min {way} the master's"
    return [f"{name}: {_text(told[name])}" for name in PROBLEMS if told.get(name)]


def _clue(trail: Mapping[str, Any]) -> Clue | None:
    try:
        secret = bytes.fromhex(_name(trail.get("secret")))
        address = ipaddress.ip_address(_name(trail.get("address"))).packed
    except ValueError:
        return None
    source = (address, int(_number(trail.get("port"))))
    return Clue(secret, int(_number(trail.get("bytes"))), source) if secret else None


def _mapping(value: object) -> Mapping[str, Any]:
    return value if isinstance(value, Mapping) else {}


def _text(value: object) -> str:
    return one_line(value) if isinstance(value, str) else ""


def _name(value: object) -> str:
    return _text(value)[:_LONGEST_NAME]


def _number(value: object) -> float:
    if isinstance(value, int | float) and not math.isnan(value):
        return float(min(max(value, 0), _MOST))
    return 0
