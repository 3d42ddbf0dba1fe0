"""Keeps pillar's blackout on disk, so that a restart while no master answers does not lift it."""

from __future__ import annotations

import contextlib
import json
import logging
import os
import urllib.parse
from typing import Any

from holdfast_worker.memory import plain
from holdfast_worker.start import Start

log = logging.getLogger(__name__)

_FORMAT_VERSION = 1


def _path(start: Start) -> str:
    return os.path.join(start.state_dir, f"blackout-{urllib.parse.quote(start.group, safe='')}")


def remember(start: Start, pillar: Any) -> None:
    path = _path(start)
    try:
        if not pillar.get("minion_blackout"):
            with contextlib.suppress(FileNotFoundError):
                os.unlink(path)
            return
        allowed = plain(pillar.get("minion_blackout_whitelist", []))
        with open(path, "w", encoding="utf-8") as file:
            json.dump({"version": _FORMAT_VERSION, "allowed": allowed}, file, default=str)
    except OSError as error:
        log.warning("Cannot record the blackout in %s: %s", path, error)


def recall(start: Start) -> dict[str, Any]:
    """The pillar to use until a master gives one. An unreadable record allows nothing."""
    if not os.path.exists(_path(start)):
        return {}
    allowed = []
    with contextlib.suppress(OSError, ValueError, LookupError, TypeError):
        with open(_path(start), encoding="utf-8") as file:
            record = json.load(file)
        if record["version"] == _FORMAT_VERSION:
            allowed = record["allowed"]
    return {"minion_blackout": True, "minion_blackout_whitelist": allowed}
