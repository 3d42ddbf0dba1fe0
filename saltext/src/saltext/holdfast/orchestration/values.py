"""Takes values out of events. They stay data: nothing here renders, parses or quotes them."""

from collections.abc import Mapping
from typing import Any

from ..errors import InputError
from ..extension import Extension
from . import owner

MISSING = object()


def at_path(value: Any, path: str) -> Any:
    """Follow a path such as `data:disks:0:name`. Gives `MISSING` if it leads nowhere."""
    for key in path.split(":"):
        if isinstance(value, Mapping) and key in value:
            value = value[key]
        elif isinstance(value, list) and key.isdecimal() and int(key) < len(value):
            value = value[int(key)]
        else:
            return MISSING
    return value


def from_wait(ext: Extension, run: str, step: str, path: str, minion: str | None = None) -> Any:
    """From the event that this minion sent to that wait, or else from the wait's first event."""
    events = ext.runs.value(run, step) or {}
    event = next(iter(events.values()), None) if minion is None else events.get(minion)
    if event is None:
        raise InputError(f"state {step!r} has received no event: is it under 'require'?")
    value = at_path(event, path)
    if value is MISSING:
        raise InputError(f"the event of state {step!r} has nothing at {path!r}")
    return value


def own_run(ext: Extension) -> str:
    """The orchestration that this thread runs, or that this process runs a parallel state of."""
    for thread in (owner.this_thread(), owner.forking_thread()):
        if found := owner.runs_of(ext, thread):
            return found[-1].id
    raise InputError("no holdfast state has run in this orchestration yet")
