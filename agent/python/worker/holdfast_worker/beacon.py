"""Runs one of Salt's beacons, at the minion's loop interval."""

from __future__ import annotations

import copy
import logging
import threading
import time
from collections.abc import Callable
from typing import Any

import salt.beacons
import salt.utils.event

from holdfast_worker.engine import UnusableError
from holdfast_worker.wanted import settings_of

log = logging.getLogger(__name__)


class Rhythm:
    """A beacon's `interval`. It outlasts the process, which each change of pillar replaces."""

    def __init__(self, last_beat: float | None, on_beat: Callable[[float], None]) -> None:
        self._last_beat = last_beat
        self._on_beat = on_beat

    def is_due(self, now: float, interval: float, turn: float) -> bool:
        """Asked at each turn. As in Salt, the first only begins the interval."""
        last = self._last_beat
        # A turn comes a little early or late.
        if last is not None and now - last < interval - turn / 10:
            return False
        self._last_beat = now
        self._on_beat(now)
        return last is not None


class _Evaluator(salt.beacons.Beacon):  # type: ignore[misc]
    spent = False
    rhythm: Rhythm

    def _process_interval(self, _name: str, interval: float) -> bool:
        return self.rhythm.is_due(time.monotonic(), interval, float(self.opts["loop_interval"]))

    def disable_beacon(self, _name: str) -> bool:
        """Salt calls this after a `run_once` beacon has run. The server keeps the real list."""
        self.spent = True
        return True


class Beacon:
    def __init__(self, minion: Any, name: str, options: Any, rhythm: Rhythm) -> None:
        self._opts = minion.opts
        self._name = name
        self._options = options
        self._evaluator = _Evaluator(minion.opts, minion.functions)
        self._evaluator.rhythm = rhythm
        self._stopped = threading.Event()
        self.module = str(settings_of(options).get("beacon_module", name))

    def load(self) -> Any:
        """Returns the function that will run."""
        loader = self._evaluator.beacons
        if f"{self.module}.beacon" not in loader:
            raise UnusableError(loader.missing_fun_string(f"{self.module}.beacon"))
        if f"{self.module}.validate" in loader:
            valid, comment = loader[f"{self.module}.validate"](copy.deepcopy(self._options))
            if not valid:
                raise UnusableError(comment)
        return loader[f"{self.module}.beacon"]

    def run(self) -> None:
        interval = float(self._opts["loop_interval"])
        due = time.monotonic()
        while not self._stopped.wait(max(due - time.monotonic(), 0)):
            self._evaluate()
            if self._evaluator.spent:
                self._fire({"func": "disable_beacon", "name": self._name}, "manage_beacons")
                self._stopped.wait()
            due = max(due + interval, time.monotonic())
        self._close()

    def stop(self) -> None:
        """Called on another thread than run()."""
        self._stopped.set()

    def _evaluate(self) -> None:
        config = {self._name: copy.deepcopy(self._options)}
        events = self._evaluator.process(config, self._opts["grains"])
        if events:
            self._fire({"beacons": events}, "__beacons_return")

    def _fire(self, data: dict[str, Any], tag: str) -> None:
        with salt.utils.event.get_event("minion", opts=self._opts, listen=False) as bus:
            if not bus.fire_event(data, tag):
                log.error("The beacon %s cannot reach the local event bus", self._name)

    def _close(self) -> None:
        close = f"{self.module}.close"
        if close in self._evaluator.beacons and isinstance(self._options, list):
            self._evaluator.beacons[close]([*self._options, {"_beacon_name": self._name}])
