"""The rules of `engines.*`, for a master and for a minion.

The minion's worker ships this same file as `holdfast_worker/engine_rules.py`, so it imports nothing
but the standard library.
"""

import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, Protocol

ADDED = "added"
HIDDEN = "<hidden>"
_MAX_NAME_BYTES = 200
_MODULE_KEY = "engine_module"
_STATUS_KEYS = (
    *("state", "state_seconds", "pid", "restarts", "last_failure"),
    *("memory_bytes", "cpu_seconds"),
)

Report = dict[str, Any]


class RefusedError(Exception):
    """Nothing was changed. The message says why."""


@dataclass(frozen=True)
class Definition:
    source: str  # ADDED, "config" or "pillar"
    options: Any  # a map, unless a person wrote something else in config or pillar
    is_added: bool  # also when one of the same name in config or pillar takes its place
    is_secret: bool


class Host(Protocol):
    """The machine that runs the engines. Any call may raise RefusedError."""

    def statuses(self) -> Mapping[str, Mapping[str, Any]]: ...

    def definition(self, name: str) -> Definition | None: ...

    def check(self, name: str, options: Any) -> None:
        """Refuse what could not start."""

    def put(self, name: str, options: dict[str, Any] | None) -> str:
        """None deletes. Returns what to add to the comment."""

    def restart(self, name: str) -> str: ...


def split(name: str, options: Any) -> tuple[str, dict[str, Any]]:
    """An engine's module, and the arguments of its `start`."""
    arguments = dict(options) if isinstance(options, Mapping) else {}
    return str(arguments.pop(_MODULE_KEY, name)), arguments


def check_start(start: Callable[..., Any], name: str, options: Any) -> None:
    module, arguments = split(name, options)
    try:
        inspect.signature(start).bind(**arguments)
    except TypeError as error:
        raise RefusedError(f"{module}.start: {error}") from None


def refusal(error: Exception) -> Report:
    return {"result": False, "comment": str(error), "changes": {}, "retcode": 1}


class Engines:
    """Takes arguments as Salt hands them over. No change reports an option's value."""

    def __init__(self, host: Host) -> None:
        self._host = host

    def describe(self) -> Report:
        found = {}
        for name, status in self._host.statuses().items():
            if known := self._host.definition(name):
                module, arguments = split(name, known.options)
                found[name] = {
                    "source": known.source,
                    "managed": known.source == ADDED,
                    "module": module,
                    "options": dict.fromkeys(arguments, HIDDEN) if known.is_secret else arguments,
                    **{key: status.get(key) for key in _STATUS_KEYS},
                }
        return found

    def add(self, name: object, keywords: Mapping[str, Any], test: object) -> Report:
        name, test, options = _name(name), _flag(test), _options(keywords)
        if not name.isprintable() or "/" in name or len(name.encode()) > _MAX_NAME_BYTES:
            raise RefusedError(
                f"An engine's name must be one line of 1 to {_MAX_NAME_BYTES} bytes, without '/'"
            )
        if known := self._host.definition(name):
            _require_added(name, known)
            if known.options != options:
                raise RefusedError(f"Engine {name} exists with other options: use engines.modify")
            return _unchanged(f"Engine {name} is already there, with these options")
        self._host.check(name, options)
        return _change(name, "added", test, lambda: self._host.put(name, options))

    def modify(self, name: object, keywords: Mapping[str, Any], test: object) -> Report:
        name, test, changes = _name(name), _flag(test), _options(keywords)
        known = self._find(name)
        _require_added(name, known)
        merged = {**known.options, **changes}
        options = {k: v for k, v in merged.items() if v is not None or k not in changes}
        if options == known.options:
            return _unchanged(f"Engine {name} has these options already")
        self._host.check(name, options)
        return _change(name, "modified", test, lambda: self._host.put(name, options))

    def delete(self, name: object, test: object) -> Report:
        name, test = _name(name), _flag(test)
        known = self._host.definition(name)
        if known is None:  # so that a call to a whole fleet can be repeated
            return _unchanged(f"There is no engine {name}")
        if not known.is_added:
            _require_added(name, known)
        return _change(name, "deleted", test, lambda: self._host.put(name, None))

    def restart(self, name: object, test: object) -> Report:
        name, test = _name(name), _flag(test)
        self._host.check(name, self._find(name).options)
        return _change(name, "restarted", test, lambda: self._host.restart(name))

    def _find(self, name: str) -> Definition:
        known = self._host.definition(name)
        if known is None:
            raise RefusedError(f"There is no engine {name}")
        return known


def defined_elsewhere(name: str, source: str) -> RefusedError:
    return RefusedError(f"Engine {name} is defined in {source}: change it there")


def _require_added(name: str, known: Definition) -> None:
    if known.source != ADDED:
        raise defined_elsewhere(name, known.source)


def _name(name: object) -> str:
    if name is None or name == "":
        raise RefusedError("Give the engine's name")
    return str(name)  # Salt's command line turns digits into a number


def _flag(test: object) -> bool:
    if test is not None and not isinstance(test, bool):
        raise RefusedError("'test' must be true or false")
    return bool(test)


def _options(keywords: Mapping[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in keywords.items() if not key.startswith("__")}


def _unchanged(comment: str) -> Report:
    return {"result": True, "comment": comment, "changes": {}}


def _change(name: str, verb: str, test: bool, apply: Callable[[], str]) -> Report:
    comment = f"Engine {name} would be {verb}" if test else f"Engine {name} was {verb}{apply()}"
    return {"result": None if test else True, "comment": comment, "changes": {name: verb}}
