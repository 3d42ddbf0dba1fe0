"""Writes Salt's messages to `log_file` by the daemon's rule: only to a plain file with one name.

Salt's own handler follows links, and gives what it finds to `user`.
"""

from __future__ import annotations

import contextlib
import errno
import logging
import os
import stat
from collections.abc import Iterator

from holdfast_worker import compat

# It adds the tracebacks that Salt's modules ask for at a given level.
_SALT_MIXINS = filter(None, [compat.find("salt._logging.mixins:ExcInfoOnLogLevelFormatMixin")])
_MAX_LINKS = 40
_APPEND = os.O_WRONLY | os.O_APPEND | os.O_CREAT | os.O_NOFOLLOW | os.O_NONBLOCK | os.O_NOCTTY


@contextlib.contextmanager
def _trusted_directory(path: str) -> Iterator[int]:
    """Open it one step at a time, through no link but root's and ours."""
    steps = ["/", *path.split("/")]
    links = 0
    with contextlib.ExitStack() as opened:
        directory = None
        while steps:
            step = os.open(steps.pop(0) or ".", os.O_PATH | os.O_NOFOLLOW, dir_fd=directory)
            opened.callback(os.close, step)
            status = os.fstat(step)
            if not stat.S_ISLNK(status.st_mode):
                directory = step
                continue
            links += 1
            if status.st_uid not in (0, os.geteuid()) or links > _MAX_LINKS:
                raise OSError(errno.ELOOP, "a link on the way is another user's", path)
            target = os.readlink("", dir_fd=step)
            steps[:0] = ["/" if target.startswith("/") else ".", *target.split("/")]
        assert directory is not None
        yield directory


def _is_plain(status: os.stat_result) -> bool:
    return stat.S_ISREG(status.st_mode) and status.st_nlink == 1


def append(path: str, line: bytes) -> None:
    """Does nothing if the path is not that of a plain file or a standard stream."""
    if path in ("/dev/stdout", "/dev/stderr"):
        # Of the daemon's streams, Python has only standard error.
        os.write(2, line)
        return
    parent, name = os.path.split(os.path.abspath(path))
    with _trusted_directory(parent) as directory:
        with contextlib.suppress(FileNotFoundError):
            if not _is_plain(os.lstat(name, dir_fd=directory)):
                return
        with open(os.open(name, _APPEND, 0o640, dir_fd=directory), "wb") as file:
            # Asked again by name, in case it was swapped for a hard link, and that removed.
            named = os.lstat(name, dir_fd=directory)
            if _is_plain(named) and os.path.samestat(named, os.fstat(file.fileno())):
                file.write(line)


class PlainFileHandler(*_SALT_MIXINS, logging.Handler):  # type: ignore[misc]
    """Opens the file for each message, and so follows a rotation."""

    def __init__(self, path: str) -> None:
        super().__init__()
        self._path = os.path.abspath(path)

    def emit(self, record: logging.LogRecord) -> None:
        try:
            append(self._path, f"{self.format(record)}\n".encode(errors="backslashreplace"))
        except OSError:
            pass  # The daemon writes the same file, and says what is wrong with it.
        except Exception:
            self.handleError(record)
