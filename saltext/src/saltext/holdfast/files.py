"""Plain files that outlast a power cut, and locks between processes."""

import contextlib
import fcntl
import os
import time
from collections.abc import Iterator
from pathlib import Path

from .errors import StoreError

_FIRST_POLL_SECONDS = 0.0001
_LAST_POLL_SECONDS = 0.002


def sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def make_directory(path: Path, mode: int) -> None:
    """With its parents, and with that mode whatever the umask. One that exists is left alone."""
    if path.is_dir():
        return
    make_directory(path.parent, 0o755)
    with contextlib.suppress(FileExistsError):
        path.mkdir(mode)
        path.chmod(mode)
    sync(path.parent)


@contextlib.contextmanager
def draft_of(path: Path) -> Iterator[Path]:
    """An empty private file beside `path`, which is gone after the block."""
    draft = path.with_name(f".{path.name}.{os.urandom(8).hex()}")
    try:
        draft.touch(mode=0o600, exist_ok=False)
        yield draft
    finally:
        draft.unlink(missing_ok=True)


def write(path: Path, content: bytes) -> None:
    """All of it is on disk when this returns. Until then the file is as it was."""
    with draft_of(path) as draft:
        draft.write_bytes(content)
        sync(draft)
        draft.replace(path)
    sync(path.parent)


class Lock:
    """Held by one thread of one process at a time. A holder that dies lets go."""

    def __init__(self, path: Path, patience: float, complaint: str) -> None:
        self._path = str(path)
        self._patience = patience
        self._complaint = complaint
        self._held = -1

    def __enter__(self) -> None:
        try:
            descriptor = os.open(self._path, os.O_RDONLY | os.O_CREAT, 0o600)
        except OSError as error:
            raise StoreError(f"cannot open {self._path}: {error.strerror}") from None
        try:
            self._acquire(descriptor)
        except BaseException:
            os.close(descriptor)
            raise
        self._held = descriptor

    def __exit__(self, *_: object) -> None:
        descriptor = self._held
        fcntl.flock(descriptor, fcntl.LOCK_UN)  # closing is not enough if a child has a copy
        os.close(descriptor)

    def _acquire(self, descriptor: int) -> None:
        deadline, pause = time.monotonic() + self._patience, _FIRST_POLL_SECONDS
        while True:
            try:
                fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
                return
            except BlockingIOError:
                if time.monotonic() >= deadline:
                    raise StoreError(self._complaint) from None
            time.sleep(pause)
            pause = min(pause * 2, _LAST_POLL_SECONDS)
