"""The minion as a host of engines: a change is checked here, and then the daemon makes it."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from holdfast_worker import control
from holdfast_worker.engine_rules import Definition, RefusedError


class MinionHost:
    def __init__(self, run_dir: str, load: Callable[[str, Any], object]) -> None:
        """`load` raises unless an engine of that name can start with those options."""
        self._run_dir = run_dir
        self._load = load

    def statuses(self) -> dict[str, dict[str, Any]]:
        return {row["name"]: row for row in self._ask("list")["engines"]}

    def definition(self, name: str) -> Definition | None:
        known = self._ask("definition", name=name)
        if not known:
            return None
        # Pillar's options may be secrets, which Salt itself masks.
        is_secret = known["source"] == "pillar"
        return Definition(known["source"], known["options"], known["added"], is_secret)

    def check(self, name: str, options: Any) -> None:
        self._load(name, options)

    def put(self, name: str, options: dict[str, Any] | None) -> str:
        self._ask("put", name=name, options=options)
        return ""

    def restart(self, name: str) -> str:
        self._ask("restart", name=name)
        return ""

    def _ask(self, command: str, **arguments: Any) -> Any:
        try:
            return control.call(self._run_dir, f"engines.{command}", arguments)
        except control.ControlError as error:
            raise RefusedError(str(error)) from error
