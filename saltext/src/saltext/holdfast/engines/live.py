"""Changes the set of engines that the supervisor runs."""

import inspect
import time
from collections.abc import Callable, Mapping
from typing import Any

from .. import reports, wakeup
from ..errors import InputError
from ..extension import Extension
from ..settings import NAME, NAME_RULE
from ..store.processes import ENGINE
from . import supervisor

MAX_ENGINES = 100
_START_SECONDS = 15.0
_POLL_SECONDS = 0.05

# Loads an engine module afresh, and gives its `start`.
FindStart = Callable[[str], Callable[..., Any]]


def split(name: str, options: Mapping[str, Any]) -> tuple[str, dict[str, Any]]:
    """An engine's module, and the arguments of its `start`."""
    arguments = dict(options)
    return str(arguments.pop("engine_module", name)), arguments


def static_names(configured: object) -> list[str]:
    """The names under Salt's own `engines` key."""
    entries = configured if isinstance(configured, list | Mapping) else []
    return [str(next(iter(e), "") if isinstance(e, Mapping) else e) for e in entries]


class LiveEngines:
    def __init__(self, ext: Extension, static: list[str], find_start: FindStart) -> None:
        self._ext = ext
        self._static = static
        self._find_start = find_start

    def describe(self) -> dict[str, Any]:
        found: dict[str, Any] = {name: {"managed": False} for name in self._static}
        statuses = self._ext.processes.statuses(ENGINE)
        for name in self._ext.processes.engines():
            module, arguments = split(name, self._options(name))
            found[name] = {
                "managed": True,
                "module": module,
                "options": sorted(arguments),  # their values may be secrets
                **reports.describe_process(statuses.get(name), with_usage=True),
            }
        return found

    def add(self, name: str, options: dict[str, Any], test: bool) -> dict[str, Any]:
        if not NAME.fullmatch(name):
            raise InputError(f"an engine's name {NAME_RULE}")
        self._refuse_static(name)
        old = self._ext.processes.engine_options(name)
        if old == options:
            return _outcome(True, f"Engine {name} is already there, with these options")
        if old is not None:
            raise InputError(f"engine {name} exists with other options: use engines.modify")
        if len(self._ext.processes.engines()) >= MAX_ENGINES:
            raise InputError(f"there are {MAX_ENGINES} engines already, which is the limit")
        return self._change(name, options, "added", test)

    def modify(self, name: str, changes: dict[str, Any], test: bool) -> dict[str, Any]:
        old = self._options(name)
        options = {k: v for k, v in (old | changes).items() if v is not None or k not in changes}
        if options == old:
            return _outcome(True, f"Engine {name} has these options already")
        return self._change(name, options, "modified", test)

    def restart(self, name: str, test: bool) -> dict[str, Any]:
        return self._change(name, self._options(name), "restarted", test)

    def delete(self, name: str, test: bool) -> dict[str, Any]:
        self._refuse_static(name)
        if name not in self._ext.processes.engines():
            return _outcome(True, f"There is no engine {name}")
        return self._change(name, None, "deleted", test)

    def _refuse_static(self, name: str) -> None:
        if name in self._static:
            raise InputError(f"engine {name} is under 'engines' in the master's config: edit that")

    def _options(self, name: str) -> dict[str, Any]:
        options = self._ext.processes.engine_options(name)
        if options is None:
            self._refuse_static(name)
            raise InputError(f"there is no engine {name}")
        return options

    def _validate(self, name: str, options: dict[str, Any]) -> None:
        module, arguments = split(name, options)
        if module == "holdfast":
            raise InputError("the holdfast engine cannot run itself")
        try:
            inspect.signature(self._find_start(module)).bind(**arguments)
        except TypeError as error:
            raise InputError(f"engine module {module}: {error}") from None

    def _change(
        self, name: str, options: dict[str, Any] | None, verb: str, test: bool
    ) -> dict[str, Any]:
        if options is not None:
            self._validate(name, options)
        if test:
            return _outcome(None, f"Engine {name} would be {verb}", {name: verb})
        revision = None
        if options is None:
            self._ext.processes.delete_engine(name)
        else:
            revision = self._ext.processes.put_engine(name, options)
        self._ext.wakeups.wake(wakeup.SUPERVISOR)
        later = "" if self._await(name, revision) else "; the holdfast engine has yet to apply it"
        return _outcome(True, f"Engine {name} was {verb}{later}", {name: verb})

    def _await(self, name: str, revision: str | None) -> bool:
        deadline = time.monotonic() + self._ext.settings.stop_timeout + _START_SECONDS
        while supervisor.is_running(self._ext) and time.monotonic() < deadline:
            status = self._ext.processes.statuses(ENGINE).get(name)
            if (status.revision if status else None) == revision:
                return True
            time.sleep(_POLL_SECONDS)
        return False


def _outcome(
    result: bool | None, comment: str, changes: dict[str, str] | None = None
) -> dict[str, Any]:
    return {"result": result, "comment": comment, "changes": changes or {}}
