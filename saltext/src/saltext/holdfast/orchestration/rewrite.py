"""Turns `wait_for:` on any state into wait states that it requires.

Salt's set of requisites is fixed, so this is done to the rendered data.
"""

import copy
from collections.abc import Iterator, Mapping
from typing import Any

from ..errors import InputError

_KEY = "wait_for"
# The wait takes on its state's requisites, so that it begins only when that state would have. It
# has no `mod_watch`, and needs none.
_INHERITED = {
    **{key: key for key in ("require", "require_any", "onchanges", "onchanges_any")},
    **{key: key for key in ("onfail", "onfail_any", "onfail_all")},
    "watch": "require",
    "watch_any": "require_any",
}
_COPIED = ("order", "parallel", "failhard")
_NOT_STATES = ("include", "exclude")

Arguments = list[Any]


def rewrite(high: Mapping[str, Any]) -> dict[str, Any]:
    high = copy.deepcopy(dict(high))
    for step, body in (high.get("extend") or {}).items():
        if any(_value(arguments, _KEY) is not None for _, arguments in _declarations(body)):
            raise InputError(f"state {step!r}: '{_KEY}' cannot be used under 'extend'")
    rewritten: dict[str, Any] = {}
    for step, body in high.items():
        count = 0
        for module, arguments in () if step in _NOT_STATES else _declarations(body):
            inherited = _inherited(high, step, module, arguments)
            for wanted in _take_waits(step, arguments):
                count += 1
                wait_id = f"{step}-wait-{count}"
                if wait_id in high:
                    raise InputError(f"state {step!r}: '{_KEY}' needs the id {wait_id!r}")
                rewritten[wait_id] = _wait_state(step, wanted, inherited)
                _require(arguments, {"id": wait_id})
        rewritten[step] = body
    return rewritten


def _declarations(body: object) -> Iterator[tuple[str, Arguments]]:
    if isinstance(body, Mapping):
        for declaration, arguments in body.items():
            if isinstance(arguments, list):
                yield str(declaration).partition(".")[0], arguments


def _value(arguments: Arguments, key: str) -> Any:
    return next((item[key] for item in arguments if isinstance(item, dict) and key in item), None)


def _as_list(value: object) -> list[Any]:
    return [] if value is None else list(value) if isinstance(value, list) else [value]


def _take_waits(step: str, arguments: Arguments) -> list[Any]:
    holders = [item for item in arguments if isinstance(item, dict) and _KEY in item]
    waits = [wanted for holder in holders for wanted in _as_list(holder.pop(_KEY))]
    if holders and not waits:
        raise InputError(f"state {step!r}: '{_KEY}' is empty")
    arguments[:] = [item for item in arguments if item != {}]
    return waits


def _inherited(
    high: Mapping[str, Any], step: str, module: str, arguments: Arguments
) -> dict[str, Any]:
    if _value(arguments, _KEY) is None:
        return {}
    found = {key: value for key in _COPIED if (value := _value(arguments, key)) is not None}
    names = [step, _value(arguments, "name")]
    references = [ref for name in names for ref in (name, {"id": name}, {module: name})]
    for key, into in _INHERITED.items():
        requisites = _as_list(_value(arguments, key))
        for other, body in high.items():
            for other_module, theirs in _declarations(body):
                if any(ref in references for ref in _as_list(_value(theirs, f"{key}_in"))):
                    requisites.append({other_module: other})
        if requisites:
            found.setdefault(into, []).extend(requisites)
            if key != "require":
                # Salt 3008 can start a parallel state early if its requisites are of two kinds.
                found.pop("parallel", None)
    return found


def _wait_state(step: str, wanted: object, inherited: dict[str, Any]) -> dict[str, Any]:
    if isinstance(wanted, str):
        wanted = {"event": wanted}
    if not isinstance(wanted, Mapping) or not {"event", "reboot", "job"} & set(wanted):
        raise InputError(
            f"state {step!r}: each '{_KEY}' is a tag, or a mapping with 'event', 'reboot' or 'job'"
        )
    arguments = copy.deepcopy(inherited) | dict(wanted)
    if "event" in arguments:
        function, arguments["name"] = "event_received", arguments.pop("event")
    elif "reboot" in arguments:
        function, arguments["minions"] = "minion_rebooted", arguments.pop("reboot")
    else:
        function = "job_returned"
    listed = [{key: value} for key, value in arguments.items()]
    for key in ("job", "after"):
        if key in arguments:
            _require(listed, {"id": arguments[key]})
    return {f"holdfast.{function}": listed}


def _require(arguments: Arguments, requisite: object) -> None:
    for item in arguments:
        if isinstance(item, dict) and "require" in item:
            item["require"] = [*_as_list(item["require"]), requisite]
            return
    arguments.append({"require": [requisite]})
