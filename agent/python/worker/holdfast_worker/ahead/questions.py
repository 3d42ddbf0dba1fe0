"""What can be asked of a master's fileserver, and what its answers mean."""

from __future__ import annotations

from typing import Any, NamedTuple

import salt.payload

from holdfast_worker.file_version import Version

ENVS = "_file_envs"
HASH = "_file_hash_and_stat"  # answers both of the next two, and tells the size
ONLY_HASH = "_file_hash"
FIND = "_file_find"
BODY = "_serve_file"
FILES = "_file_list"
LISTINGS = (FILES, "_file_list_emptydirs", "_dir_list", "_symlink_list")
COMMANDS = (ENVS, HASH, ONLY_HASH, FIND, BODY, *LISTINGS)

# Of a file that is fetched ahead. A larger one gains little, and would crowd the link.
LARGEST_BODY = 128 << 10


class Question(NamedTuple):
    command: str
    saltenv: str = ""
    path: str = ""  # of a listing, its prefix

    @staticmethod
    def asked_by(load: dict[str, Any]) -> Question | None:
        """None for any other request, and for one with more to it than Salt's client sends."""
        command, saltenv = load.get("cmd"), load.get("saltenv")
        if command == ENVS:
            return Question(ENVS) if len(load) == 1 else None
        key = "prefix" if command in LISTINGS else "path"
        path = load.get(key)
        if not (isinstance(saltenv, str) and isinstance(path, str)):
            return None
        if command == BODY:
            return Question(BODY, saltenv, path)
        if load.keys() != {"cmd", "saltenv", key}:
            return None
        if command in (ONLY_HASH, FIND):
            return Question(HASH, saltenv, path) if path else None
        return Question(command, saltenv, path) if command in LISTINGS else None

    def load(self) -> dict[str, Any]:
        if self.command == ENVS:
            return {"cmd": ENVS}
        key = "prefix" if self.command in LISTINGS else "path"
        start = {"loc": 0} if self.command == BODY else {}
        return {"cmd": self.command, "saltenv": self.saltenv, key: self.path, **start}

    @property
    def file(self) -> Question:
        """A file goes by the question for its hash."""
        return Question(HASH, self.saltenv, self.path) if self.command == BODY else self

    @property
    def body(self) -> Question:
        return Question(BODY, self.saltenv, self.path)


def may_be_small(version: Version) -> bool:
    return version.size is None or version.size <= LARGEST_BODY


def pack(answer: Any) -> bytes:
    packed: bytes = salt.payload.dumps(answer, use_bin_type=True)
    return packed
