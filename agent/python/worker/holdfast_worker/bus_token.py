"""The token that Salt's clients read from sock_dir and put into each event, with ipc_mode: tcp."""

from __future__ import annotations

import contextlib
import fcntl
import os
import re
import secrets
import tempfile

_FILE = "ipc_write_token"
# salt-minion shows its token to every reader of its bus, so one that it left is not taken over.
_OURS = re.compile(rb"holdfast-[0-9a-f]{64}")


def new() -> str:
    return f"holdfast-{secrets.token_hex(32)}"


def settle(sock_dir: str) -> str:
    """The token in the file, which is made if need be. It lasts: jobs outlive the daemon."""
    directory = os.open(sock_dir, os.O_RDONLY | os.O_DIRECTORY)
    try:
        # The workers of several groups start together.
        fcntl.flock(directory, fcntl.LOCK_EX)
        return _read(os.path.join(sock_dir, _FILE)) or _make(sock_dir)
    finally:
        os.close(directory)


def _read(path: str) -> str | None:
    flags = os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK
    with contextlib.suppress(OSError), open(os.open(path, flags), "rb") as file:
        status = os.fstat(file.fileno())
        is_private = status.st_uid == os.geteuid() and not status.st_mode & 0o077
        if is_private and _OURS.fullmatch(token := file.read(256) or b""):
            return token.decode()
    return None


def _make(sock_dir: str) -> str:
    token = new()
    fd, draft = tempfile.mkstemp(prefix=f".{_FILE}", dir=sock_dir)
    try:
        with open(fd, "w", encoding="ascii") as file:
            file.write(token)
        os.replace(draft, os.path.join(sock_dir, _FILE))
    except OSError:
        os.unlink(draft)
        raise
    return token
