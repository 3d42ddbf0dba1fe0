"""A private file of compiled code, which is believed only if it is whole and ours.

Losing it costs time and nothing else, so it is not synced and no failure is reported.
"""

from __future__ import annotations

import contextlib
import hashlib
import importlib.util
import marshal
import os
from typing import Any

MOST_BYTES = 8 * 1024 * 1024
_DIGEST_BYTES = hashlib.sha256().digest_size


def _digest(content: bytes, made_by: object) -> bytes:
    return hashlib.sha256(importlib.util.MAGIC_NUMBER + repr(made_by).encode() + content).digest()


def read(path: str, made_by: object) -> Any:
    """None, unless this user wrote it with this Python and an equal `made_by`."""
    try:
        with open(os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK), "rb") as file:
            status = os.fstat(file.fileno())
            if status.st_uid != os.geteuid() or status.st_mode & 0o077:
                return None
            whole = file.read(min(status.st_size, MOST_BYTES))
    except OSError:
        return None
    digest, content = whole[:_DIGEST_BYTES], whole[_DIGEST_BYTES:]
    return marshal.loads(content) if digest == _digest(content, made_by) else None


def write(path: str, made_by: object, value: Any) -> None:
    """In place, so that no draft is ever left behind: a reader sees that it is not whole yet."""
    content = marshal.dumps(value)
    with contextlib.suppress(OSError):
        os.unlink(path)
    if _DIGEST_BYTES + len(content) > MOST_BYTES:
        return
    flags = os.O_WRONLY | os.O_CREAT | os.O_EXCL
    with contextlib.suppress(OSError), open(os.open(path, flags, 0o600), "wb") as file:
        file.write(_digest(content, made_by) + content)
