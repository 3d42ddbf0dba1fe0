"""Decides, for one job, whether it waits for absent minions and which returners get its results."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from ..errors import InputError
from ..fields import Fields
from ..settings import GRANT, Settings, matches_any
from ..store.deliveries import functions_of

# Questions about the present moment. Salt's CLI copies a job's metadata onto its find_job calls, so
# no opt-in may override this.
NEVER_QUEUED = frozenset({"saltutil.find_job", "saltutil.running", "test.ping"})
_NEVER_FORWARDED = frozenset({"saltutil.find_job"})
_ADDRESSING = frozenset({"jid", "tgt", "tgt_type", "delimiter", "master_id", "start_event"})


@dataclass(frozen=True)
class JobOptions:
    """The `holdfast` part of a job's metadata."""

    ttl: float | None = None
    returners: tuple[str, ...] = ()
    orchestration: str = ""
    repeat: bool = False
    batch: Mapping[str, Any] | None = None


def options_of(metadata: object) -> JobOptions:
    if not isinstance(metadata, Mapping) or "holdfast" not in metadata:
        return JobOptions()
    fields = Fields(metadata["holdfast"], "metadata:holdfast")
    asked = JobOptions(
        ttl=fields.number("ttl", 0, 0) if fields.has("ttl") else None,
        returners=fields.texts("returners"),
        orchestration=fields.text("orchestration", ""),
        repeat=fields.flag("repeat"),
        batch=fields.mapping("batch") if fields.has("batch") else None,
    )
    # The minion keeps the deadline.
    fields.number("timeout", 0, 0)
    fields.finish()
    return asked


def check_returners(names: tuple[str, ...], settings: Settings) -> None:
    for name in names:
        if name not in settings.destinations:
            raise InputError(f"'returners' names {name!r}, which is not under holdfast:returners")


def lifetime(load: dict[str, Any], asked: JobOptions, settings: Settings) -> float:
    """How long the job may wait. Zero means that it does not."""
    rules, functions = settings.delivery, functions_of(load)
    if any(fun in NEVER_QUEUED or matches_any(fun, rules.exclude) for fun in functions):
        return 0
    if asked.ttl is not None:
        return min(asked.ttl, rules.max_ttl)
    opted_in = functions and all(matches_any(fun, rules.functions) for fun in functions)
    return rules.ttl if opted_in else 0


def replaces(load: dict[str, Any], earlier: dict[str, Any]) -> bool:
    """Whether a job takes the place of the one before it, on a minion that both wait for."""
    try:
        new, old = options_of(load.get("metadata")), options_of(earlier.get("metadata"))
    except InputError:
        return False
    # Something follows these by their jid, and counts on each to run.
    is_followed = any(asked.orchestration or asked.batch is not None for asked in (new, old))
    if new.repeat or is_followed or load["jid"] == earlier["jid"]:
        return False
    return set(new.returners) == set(old.returners) and _work(load) == _work(earlier)


def _work(load: dict[str, Any]) -> object:
    work = {key: value for key, value in load.items() if key not in {*_ADDRESSING, GRANT}}
    metadata = work.pop("metadata", None) or {}
    if isinstance(metadata, Mapping):
        metadata = {key: value for key, value in metadata.items() if key != "holdfast"}
    return _strictly([work, metadata])


def _strictly(value: object) -> object:
    """For comparing: to Python, True, 1 and 1.0 are equal."""
    if isinstance(value, Mapping):
        return {key: _strictly(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_strictly(item) for item in value]
    return type(value), value


def destinations(load: dict[str, Any], asked: JobOptions, settings: Settings) -> tuple[str, ...]:
    functions = [fun for fun in functions_of(load) if fun not in _NEVER_FORWARDED]
    if not functions:
        return ()
    return tuple(
        name
        for name, destination in settings.destinations.items()
        if name in asked.returners
        or any(matches_any(fun, destination.functions) for fun in functions)
    )
