"""Keeps the beginnings of files, so that a later job can resume their download.

Each is a plain file, named by a digest of its source and one of the hash that the whole must have.
Whoever writes or removes one holds its lock. None is trusted: the whole is checked by hash.
"""

from __future__ import annotations

import contextlib
import fcntl
import hashlib
import os
import time
from collections.abc import Iterator
from dataclasses import dataclass

# The name of the store's directory. That of any other version is left alone.
FORMAT_VERSION = 1
_PIECE_BYTES = 1 << 20
_LOOK_SECONDS = 0.1


@dataclass(frozen=True)
class Limits:
    total_bytes: int = 4 << 30
    files: int = 64
    age_seconds: float = 7 * 24 * 3600
    spare_bytes: int = 64 << 20  # left free on the disk, for the spool
    stall_seconds: float = 120  # how long one job waits for another's download to grow


def name_for(source: object, version: object) -> str:
    digests = (hashlib.sha256(ascii(part).encode()).hexdigest() for part in (source, version))
    return "-".join(digest[:32] for digest in digests)


def _lock(descriptor: int) -> bool:
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


def _unlink_if_same(path: str, descriptor: int) -> None:
    with contextlib.suppress(OSError):
        if os.path.samestat(os.stat(path), os.fstat(descriptor)):
            os.unlink(path)


class Store:
    def __init__(self, state_dir: str, limits: Limits | None = None) -> None:
        self.directory = os.path.join(state_dir, "downloads", str(FORMAT_VERSION))
        self._limits = limits or Limits()

    def has(self, name: str) -> bool:
        return os.path.exists(os.path.join(self.directory, name))

    def open(self, name: str) -> Partial | None:
        """Waits for a job that is getting the same file. None if nothing can be kept.

        What that job has finished is still in the file that is given, though it has no name left.
        """
        path = os.path.join(self.directory, name)
        with contextlib.suppress(OSError), contextlib.ExitStack() as undo:
            for directory in (os.path.dirname(self.directory), self.directory):
                os.makedirs(directory, 0o700, exist_ok=True)
            for other in self._by_age():
                if other.name != name and other.name.split("-")[0] == name.split("-")[0]:
                    self._remove(other.path)
            descriptor = os.open(path, os.O_RDWR | os.O_CREAT | os.O_NOFOLLOW, 0o600)
            undo.callback(os.close, descriptor)
            if self._wait_for_lock(descriptor):
                partial = Partial(self, path, descriptor)
                undo.pop_all()
                return partial
        return None

    def make_room(self, more: int = 0, to_copy: int = 0) -> bool:
        """For `more` bytes, after which the disk must still take a copy of `to_copy`."""
        limits = self._limits
        try:
            kept = [(entry.path, entry.stat()) for entry in self._by_age()]
            disk = os.statvfs(self.directory)
        except OSError:
            return False
        excess_files = len(kept) - limits.files
        excess_bytes = max(
            sum(status.st_size for _, status in kept) + more - limits.total_bytes,
            more + to_copy + limits.spare_bytes - disk.f_bavail * disk.f_frsize,
        )
        for path, status in kept:
            # Either way: the clock may have been wrong.
            is_old = abs(time.time() - status.st_mtime) > limits.age_seconds
            if (is_old or excess_files > 0 or excess_bytes > 0) and self._remove(path):
                excess_files, excess_bytes = excess_files - 1, excess_bytes - status.st_size
        return excess_files <= 0 and excess_bytes <= 0

    def _by_age(self) -> list[os.DirEntry[str]]:
        found = []
        with os.scandir(self.directory) as entries:
            for entry in entries:
                with contextlib.suppress(FileNotFoundError):
                    found.append((entry.stat().st_mtime, entry))
        return [entry for _, entry in sorted(found, key=lambda pair: pair[0])]

    @staticmethod
    def _remove(path: str) -> bool:
        with contextlib.suppress(OSError), open(path, "rb") as file:
            if _lock(file.fileno()):
                _unlink_if_same(path, file.fileno())
                return True
        return False

    def _wait_for_lock(self, descriptor: int) -> bool:
        """The other job may be stopped, or wait for a master that is not ours."""
        size, grown_at = -1, 0.0
        while not _lock(descriptor):
            if size != (size := os.fstat(descriptor).st_size):
                grown_at = time.monotonic()
            elif time.monotonic() - grown_at > self._limits.stall_seconds:
                return False
            time.sleep(_LOOK_SECONDS)
        return True


class Partial:
    def __init__(self, store: Store, path: str, descriptor: int) -> None:
        self._store, self._path, self._descriptor = store, path, descriptor
        self.size = os.fstat(descriptor).st_size

    def pieces(self) -> Iterator[bytes]:
        for offset in range(0, self.size, _PIECE_BYTES):
            yield os.pread(self._descriptor, min(_PIECE_BYTES, self.size - offset), offset)

    def append(self, data: bytes) -> bool:
        """False if there is no room for it."""
        if not self._store.make_room(len(data), to_copy=self.size + len(data)):
            return False
        with contextlib.suppress(OSError):
            if os.pwrite(self._descriptor, data, self.size) == len(data):
                self.size += len(data)
                return True
        return False

    def close(self, *, keep: bool) -> None:
        if not (keep and self.size and self._store.make_room()):
            _unlink_if_same(self._path, self._descriptor)
        os.close(self._descriptor)
