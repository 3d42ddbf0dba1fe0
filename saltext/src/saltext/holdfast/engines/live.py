"""The master as a host of engines: changes the set that the supervisor runs."""

import time
from collections.abc import Callable, Mapping
from typing import Any

from .. import reports, wakeup
from ..extension import Extension
from ..store.processes import ENGINE, Status
from . import rules, supervisor

MAX_ENGINES = 100
_START_SECONDS = 15.0
_POLL_SECONDS = 0.05

# Loads an engine module afresh, and gives its `start`.
FindStart = Callable[[str], Callable[..., Any]]


def configured(entries: object) -> dict[str, Any]:
    """The engines under Salt's own `engines` key, with their options."""
    if isinstance(entries, Mapping):
        entries = [entries]
    found: dict[Any, Any] = {}
    for entry in entries if isinstance(entries, list) else []:
        found.update(entry if isinstance(entry, Mapping) else {entry: None})
    return {str(name): options or {} for name, options in found.items()}


class MasterHost:
    def __init__(self, ext: Extension, static: Mapping[str, Any], find_start: FindStart) -> None:
        self._ext = ext
        self._static = static
        self._find_start = find_start

    def statuses(self) -> dict[str, dict[str, Any]]:
        statuses = self._ext.processes.statuses(ENGINE)
        added = {name: _describe(statuses.get(name)) for name in self._ext.processes.engines()}
        return {name: {} for name in self._static} | added

    def definition(self, name: str) -> rules.Definition | None:
        # Every value counts as a secret: a runner's result goes to the bus and to the job cache.
        options = self._ext.processes.engine_options(name)
        if options is not None:
            return rules.Definition(rules.ADDED, options, is_added=True, is_secret=True)
        if name in self._static:
            return rules.Definition("config", self._static[name], is_added=False, is_secret=True)
        return None

    def check(self, name: str, options: Any) -> None:
        added, module = self._ext.processes.engines(), rules.split(name, options)[0]
        if name not in added and name in self._static:  # Salt runs it, so we cannot restart it
            raise rules.defined_elsewhere(name, "config")
        if name not in added and len(added) >= MAX_ENGINES:
            raise rules.RefusedError(f"There are {MAX_ENGINES} engines already, which is the limit")
        if module == "holdfast":
            raise rules.RefusedError("The holdfast engine cannot run itself")
        rules.check_start(self._find_start(module), name, options)

    def put(self, name: str, options: dict[str, Any] | None) -> str:
        revision = None
        if options is None:
            self._ext.processes.delete_engine(name)
        else:
            revision = self._ext.processes.put_engine(name, options)
        self._ext.wakeups.wake(wakeup.SUPERVISOR)
        return "" if self._await(name, revision) else "; the holdfast engine has yet to apply it"

    def restart(self, name: str) -> str:
        return self.put(name, self._ext.processes.engine_options(name))

    def _await(self, name: str, revision: str | None) -> bool:
        deadline = time.monotonic() + self._ext.settings.stop_timeout + _START_SECONDS
        while supervisor.is_running(self._ext) and time.monotonic() < deadline:
            status = self._ext.processes.statuses(ENGINE).get(name)
            if (status.revision if status else None) == revision:
                return True
            time.sleep(_POLL_SECONDS)
        return False


def _describe(status: Status | None) -> dict[str, Any]:
    found = reports.describe_process(status, with_usage=True)
    if status and "since" in found:
        found.update(state_seconds=round(time.time() - status.since, 3), last_failure=status.error)
    return found | ({"state": "failed"} if found["state"] == supervisor.BACKOFF else {})
