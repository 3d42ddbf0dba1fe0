"""Finds and runs one of Salt's engines."""

from __future__ import annotations

import logging
import signal
import threading
from types import FrameType
from typing import Any

import salt.loader

from holdfast_worker import engine_rules

log = logging.getLogger(__name__)


class UnusableError(Exception):
    """The engine or beacon cannot run as it is defined."""


def load(opts: Any, functions: Any, name: str, options: Any) -> Any:
    """Salt's loader of engines, once it is sure that this one exists and takes these options."""
    if not isinstance(options, dict):
        raise UnusableError(f"the options of engine {name} must be a map")
    loader = salt.loader.engines(opts, functions, [], salt.loader.utils(opts))
    start = f"{engine_rules.split(name, options)[0]}.start"
    if start not in loader:
        raise UnusableError(loader.missing_fun_string(start))
    try:
        engine_rules.check_start(loader[start], name, options)
    except engine_rules.RefusedError as error:
        raise UnusableError(str(error)) from None
    return loader


def _exit_in_order(number: int, _frame: FrameType | None) -> None:
    """Unlike Salt's handler, this lets the engine's `finally` blocks run."""
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    raise SystemExit(128 + number)


class Engine:
    def __init__(self, minion: Any, name: str, options: Any) -> None:
        self._minion = minion
        self._name = name
        self._options = options
        self._loader: Any = None
        self.module, self._arguments = engine_rules.split(name, options)

    def load(self) -> Any:
        """Returns the function that will run."""
        self._loader = load(self._minion.opts, self._minion.functions, self._name, self._options)
        signal.signal(signal.SIGTERM, _exit_in_order)
        return self._loader[f"{self.module}.start"]

    def run(self) -> None:
        self._loader[f"{self.module}.start"](**self._arguments)

    def stop(self) -> None:
        """Called on another thread than run()."""
        try:
            if f"{self.module}.stop" in self._loader:
                self._loader[f"{self.module}.stop"]()
        except Exception:
            log.exception("stop() of the engine %s failed", self._name)
        signal.pthread_kill(threading.main_thread().ident or 0, signal.SIGTERM)
