"""Counts what could not be recorded. It uses a plain file, as the database may be what failed."""

import contextlib
import fcntl
import json
import logging
import os
import time
from pathlib import Path
from typing import Any

from .errors import HoldfastError, one_line

log = logging.getLogger(__name__)

_VERSION = 1
_QUIET_SECONDS = 60


def describe(error: BaseException) -> str:
    if isinstance(error, HoldfastError):
        return str(error)
    return f"{type(error).__name__}: {one_line(error)}"


class Faults:
    def __init__(self, cachedir: Path) -> None:
        self._path = cachedir / "holdfast-faults.json"
        self._logged: dict[str, float] = {}

    def add(self, action: str, error: BaseException) -> None:
        """Never raises. Logs each kind of action at most once a minute."""
        message = f"cannot {action}: {describe(error)}"
        if time.monotonic() >= self._logged.get(action, 0):
            self._logged[action] = time.monotonic() + _QUIET_SECONDS
            unexpected = None if isinstance(error, HoldfastError) else error
            log.error("holdfast: %s", message, exc_info=unexpected)
        with (
            contextlib.suppress(OSError),
            open(os.open(self._path, os.O_RDWR | os.O_CREAT, 0o600), "r+") as file,
        ):
            fcntl.flock(file, fcntl.LOCK_EX)
            old = _parse(file.read())
            if old["version"] <= _VERSION:
                file.seek(0)
                json.dump({"version": _VERSION, "count": old["count"] + 1, "last": message}, file)
                file.truncate()

    def summary(self) -> dict[str, Any]:
        try:
            with self._path.open() as file:
                fcntl.flock(file, fcntl.LOCK_SH)
                found = _parse(file.read())
        except OSError:
            found = _parse("")
        return {"count": found["count"], "last": found["last"]}


def _parse(text: str) -> dict[str, Any]:
    try:
        found = json.loads(text)
        version = int(found["version"])
        return {"version": version, "count": int(found.get("count", 0)), "last": found.get("last")}
    except (KeyError, TypeError, ValueError):
        return {"version": _VERSION, "count": 0, "last": None}
