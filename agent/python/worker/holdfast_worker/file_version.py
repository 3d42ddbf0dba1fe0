"""What a master's fileserver says of a file that exists."""

from __future__ import annotations

import contextlib
import hashlib
import stat
from typing import Any, NamedTuple


def size_in(status: Any) -> int | None:
    """`status` is os.stat() as a list. gitfs gives the mode alone."""
    size = status[stat.ST_SIZE] if isinstance(status, list) and len(status) > stat.ST_SIZE else None
    return size if isinstance(size, int) else None


class Version(NamedTuple):
    hash_type: str
    hsum: str
    size: int | None = None

    @staticmethod
    def in_reply(hashed: Any, status: Any = None) -> Version | None:
        """None if the master does not have the file. A hash that is of no use matches nothing."""
        if hashed == "":
            return None
        with contextlib.suppress(KeyError, TypeError, ValueError):
            version = Version(hashed["hash_type"], str(hashed["hsum"]), size_in(status))
            version.digest().hexdigest()
            return version
        return Version("sha256", "")

    def digest(self, data: bytes = b"") -> Any:
        return hashlib.new(self.hash_type, data, usedforsecurity=False)

    def matches(self, data: bytes) -> bool:
        return bool(self.digest(data).hexdigest() == self.hsum)

    def sum_of_file(self, path: str) -> str:
        digest = self.digest()
        with open(path, "rb") as file:
            while piece := file.read(1 << 18):
                digest.update(piece)
        return str(digest.hexdigest())
