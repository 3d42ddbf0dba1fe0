"""Synced files that stand in for the records while that database is locked, full or broken."""

import os
import time
from pathlib import Path
from typing import Any

from .. import files
from ..errors import StoreError
from .cipher import Cipher

MAX_FILES = 20_000
_JOB = "job"


class Overflow:
    def __init__(self, state_dir: Path, cipher: Cipher, max_bytes: int) -> None:
        self._directory = state_dir / "overflow"
        self._cipher = cipher
        self._max_bytes = max_bytes

    def names(self, jobs_only: bool = False) -> list[str]:
        """Oldest first. A name is the file's place in line, size, a random part and kind."""
        try:
            found = sorted(name for name in os.listdir(self._directory) if name[0].isdigit())
            return [name for name in found if name.endswith(_JOB)] if jobs_only else found
        except FileNotFoundError:
            return []
        except OSError as error:
            raise StoreError(f"cannot read {self._directory}: {error.strerror}") from None

    @staticmethod
    def time_of(name: str) -> float:
        return int(name.split("-")[0]) / 1e9

    def add(self, content: dict[str, Any], is_job: bool) -> None:
        """Half of the room is for jobs alone."""
        sealed, names = self._cipher.seal(content, "overflow"), self.names()
        used = sum(int(name.split("-")[1]) for name in names)
        share = 1 if is_job else 0.5
        if len(names) >= MAX_FILES * share or used + len(sealed) > self._max_bytes * share:
            raise StoreError(f"{self._directory} is full")
        place = max(time.time_ns(), int(names[-1].split("-")[0]) + 1 if names else 0)
        name = f"{place:020}-{len(sealed)}-{os.urandom(4).hex()}-{_JOB if is_job else 'note'}"
        try:
            files.make_directory(self._directory, 0o700)
            files.write(self._directory / name, sealed)
        except OSError as error:
            raise StoreError(f"cannot write to {self._directory}: {error.strerror}") from None

    def read(self, name: str) -> dict[str, Any] | None:
        """None if another process has just removed it."""
        try:
            return dict(self._cipher.open((self._directory / name).read_bytes(), "overflow"))
        except FileNotFoundError:
            return None
        except OSError as error:
            raise StoreError(f"cannot read {self._directory / name}: {error.strerror}") from None

    def remove(self, name: str) -> None:
        try:
            (self._directory / name).unlink(missing_ok=True)
        except OSError as error:
            raise StoreError(f"cannot remove {self._directory / name}: {error.strerror}") from None
