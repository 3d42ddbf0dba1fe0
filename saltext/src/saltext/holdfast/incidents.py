"""Losses that stay under `problems` until an operator dismisses them.

They are written when the disk is full or the store is gone, so each goes to two files, of which one
is usually in memory, and each file has its room set aside beforehand.
"""

import contextlib
import fcntl
import json
import logging
import os
from collections.abc import Callable
from pathlib import Path

from . import files
from .errors import one_line

log = logging.getLogger(__name__)

_FILE_BYTES = 64 << 10  # some hundreds of incidents; the oldest make room
_JIDS_SHOWN = 10
_DROPPED = "dropped "
_LOSS = "loss "

_Entries = dict[str, str]


class Incidents:
    def __init__(self, *directories: Path) -> None:
        self._paths = [directory / "incidents.json" for directory in directories]

    def reserve(self) -> None:
        if not all(path.exists() and path.stat().st_size == _FILE_BYTES for path in self._paths):
            self._change(lambda entries: entries)

    def add_dropped(self, jid: str, reason: str) -> None:
        self._change(lambda entries: entries | {_DROPPED + jid: one_line(reason)})

    def add_loss(self, name: str, text: str) -> None:
        if self._read().get(_LOSS + name) != text:
            log.error("holdfast: %s", text)
        self._change(lambda entries: entries | {_LOSS + name: text})

    def dropped(self, jid: str) -> str | None:
        """Why that job does not wait, if it should have."""
        return self._read().get(_DROPPED + jid)

    def problems(self) -> list[str]:
        entries = self._read()
        found = [text for key, text in entries.items() if key.startswith(_LOSS)]
        if jids := [key.removeprefix(_DROPPED) for key in entries if key.startswith(_DROPPED)]:
            more = f" and {len(jids) - _JIDS_SHOWN} more" if len(jids) > _JIDS_SHOWN else ""
            found.append(
                f"jobs were dropped, and wait for no minion: {', '.join(jids[-_JIDS_SHOWN:])}{more}"
                f" ({entries[_DROPPED + jids[-1]]})"
            )
        return [f"{text}. Once that is dealt with, run holdfast.dismiss" for text in found]

    def dismiss(self) -> int:
        count = len(self._read())
        self._change(lambda _: {})
        return count

    def _read(self) -> _Entries:
        entries: _Entries = {}
        for path in self._paths:
            with contextlib.suppress(OSError), path.open("rb") as file:
                fcntl.flock(file, fcntl.LOCK_SH)
                entries |= _parse(file.read())
        return entries

    def _change(self, change: Callable[[_Entries], _Entries]) -> None:
        for path in self._paths:
            with contextlib.suppress(OSError):
                files.make_directory(path.parent, 0o700)
                with open(os.open(path, os.O_RDWR | os.O_CREAT, 0o600), "r+b", 0) as file:
                    fcntl.flock(file, fcntl.LOCK_EX)
                    entries = change(_parse(file.read()))
                    while len(text := json.dumps(entries)) > _FILE_BYTES:
                        del entries[next(key for key in entries if key.startswith(_DROPPED))]
                    os.pwrite(file.fileno(), text.ljust(_FILE_BYTES).encode(), 0)
                    os.fsync(file.fileno())


def _parse(content: bytes) -> _Entries:
    try:
        return {str(key): str(text) for key, text in json.loads(content).items()}
    except (AttributeError, ValueError):
        return {}
