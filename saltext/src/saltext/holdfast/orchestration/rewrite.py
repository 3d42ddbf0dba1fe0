"""Turns `wait_for:` on any state into wait states that it requires.

Salt's set of requisites is fixed, so this is done to the data of the whole run, once Salt has
applied `extend`.
"""

import copy
from collections.abc import Callable, Iterator, Mapping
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
_ORIGIN = ("__sls__", "__env__")

Arguments = list[Any]


def rewrite(high: Mapping[str, Any], takes: Callable[[str, str], bool]) -> Mapping[str, Any]:
    """`takes` says whether a state function has an argument of that name itself."""
    waiting = {
        (step, module)
        for step, body in high.items()
        for module, arguments in _declarations(body)
        if {"id": step} not in high.get("__exclude__", ()) and _waits(module, arguments, takes)
    }
    if not waiting:
        return high
    high = copy.deepcopy(dict(high))
    rewritten: dict[str, Any] = {}
    for step, body in high.items():
        count = 0
        for module, arguments in _declarations(body):
            if (step, module) not in waiting:
                continue
            inherited = _inherited(high, step, module, arguments)
            origin = {key: body[key] for key in _ORIGIN if key in body}
            for wanted in _take_waits(step, arguments):
                count += 1
                wait_id = f"{step}-wait-{count}"
                if wait_id in high:
                    raise InputError(f"state {step!r}: '{_KEY}' needs the id {wait_id!r}")
                rewritten[wait_id] = _wait_state(step, wanted, inherited) | origin
                _require(arguments, {"id": wait_id})
        rewritten[step] = body
    return rewritten


def _declarations(body: object) -> Iterator[tuple[str, Arguments]]:
    if isinstance(body, Mapping):
        for module, arguments in body.items():
            if isinstance(arguments, list) and not str(module).startswith("__"):
                yield module, arguments


def _waits(module: str, arguments: Arguments, takes: Callable[[str, str], bool]) -> bool:
    """A number of seconds is the state's own business, or that of a runner which it calls."""
    holders = [arguments]
    for name in _as_list(_value(arguments, "names")):
        holders += map(_as_list, name.values()) if isinstance(name, dict) else ()
    values = [item[_KEY] for one in holders for item in one if _holds(item)]
    function = next((item for item in arguments if isinstance(item, str)), "")
    if all(isinstance(value, int | float) for value in values):
        return False
    if takes(f"{module}.{function}", _KEY):
        return False
    if len(values) > sum(map(_holds, arguments)):
        raise InputError(f"{module}.{function}: '{_KEY}' cannot be used under 'names'")
    return True


def _holds(item: object) -> bool:
    return isinstance(item, dict) and _KEY in item


def _value(arguments: Arguments, key: str) -> Any:
    return next((item[key] for item in arguments if isinstance(item, dict) and key in item), None)


def _as_list(value: object) -> list[Any]:
    return [] if value is None else list(value) if isinstance(value, list) else [value]


def _take_waits(step: str, arguments: Arguments) -> list[Any]:
    holders = [item for item in arguments if _holds(item)]
    waits = [wanted for holder in holders for wanted in _as_list(holder.pop(_KEY))]
    if holders and not waits:
        raise InputError(f"state {step!r}: '{_KEY}' is empty")
    arguments[:] = [item for item in arguments if item != {}]
    return waits


def _inherited(
    high: Mapping[str, Any], step: str, module: str, arguments: Arguments
) -> dict[str, Any]:
    found = {key: value for key in _COPIED if (value := _value(arguments, key)) is not None}
    names = [step, _value(arguments, "name")]
    references = [ref for name in names for ref in (name, {"id": name}, {module: name})]
    references.append({"sls": high[step].get("__sls__")})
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
    return {"holdfast": [*listed, function]}


def _require(arguments: Arguments, requisite: object) -> None:
    for item in arguments:
        if isinstance(item, dict) and "require" in item:
            item["require"] = [*_as_list(item["require"]), requisite]
            return
    arguments.append({"require": [requisite]})
