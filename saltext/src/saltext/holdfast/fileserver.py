"""Answers many of a minion's questions about files in one request: a manifest, or a bundle.

Salt lets no extension add a kind of request, so they ride on the one for the list of environments.
Each is put to the master's own fileserver just as if it had come alone from that minion, which so
learns nothing that it could not have asked for. Nothing is kept between requests.
"""

import logging
import os
import stat
import time
import zlib
from collections.abc import Callable, Mapping
from typing import Any

import msgpack

log = logging.getLogger(__name__)

VERSION = 1
MOST_QUESTIONS = 1000
LARGEST_BODY = 128 << 10
# With either reached, the rest is left for another request, and other minions have their turn.
MOST_BYTES = 1 << 20
MOST_SECONDS = 0.25

_ENVS, _HASH, _BODY = "_file_envs", "_file_hash_and_stat", "_serve_file"
_METHODS = {
    _ENVS: "file_envs",
    _HASH: "file_hash_and_stat",
    _BODY: "serve_file",
    "_file_list": "file_list",
    "_file_list_emptydirs": "file_list_emptydirs",
    "_dir_list": "dir_list",
    "_symlink_list": "symlink_list",
}
# No other is known to take its files only from those of the same name, or from a repository.
_PLAIN_BACKENDS = {"roots", "git", "gitfs"}


def questions_in(load: Any) -> list[tuple[str, str, str]] | None:
    """None for any request but one of this version. Salt then answers as usual."""
    rider = load.get("holdfast") if isinstance(load, dict) else None
    if not isinstance(rider, dict) or rider.get("version") != VERSION:
        return None
    asked = rider.get("questions")
    if not isinstance(asked, list):
        return None
    asked = asked[:MOST_QUESTIONS]
    for each in asked:
        is_texts = isinstance(each, list) and all(isinstance(part, str) for part in each)
        if not is_texts or len(each) != 3 or each[0] not in _METHODS:
            return None
    return [tuple(each) for each in asked]


def answer(
    server: Any, minion: Any, asked: list[tuple[str, str, str]], pack: Callable[[Any], bytes]
) -> dict[str, Any]:
    """`server` is Salt's Fileserver, and `pack` how Salt packs a reply."""
    deadline, room = time.monotonic() + MOST_SECONDS, MOST_BYTES
    answers: list[bytes | None] = []
    too_large: set[tuple[str, str]] = set()
    firm = []
    is_plain = _PLAIN_BACKENDS.issuperset(server.opts["fileserver_backend"])
    for command, saltenv, path in asked:
        if answers and (room <= 0 or time.monotonic() >= deadline):
            break
        found = None
        if command != _BODY or (saltenv, path) not in too_large:
            found = _ask(server, _load(minion, command, saltenv, path))
        if command == _HASH and found and found[0]:
            if is_plain and _goes_by_its_name(server.opts["file_roots"], saltenv, path):
                firm.append(len(answers))
            if found[1] and len(found[1]) > stat.ST_SIZE and found[1][stat.ST_SIZE] > LARGEST_BODY:
                too_large.add((saltenv, path))
        if command == _BODY and found and len(found.get("data", "")) > LARGEST_BODY:
            found = None
        packed = None if found is None else pack(found)
        answers.append(packed)
        room -= len(packed or b"")
    return {
        "holdfast": VERSION,
        "answers": zlib.compress(msgpack.packb(answers, use_bin_type=True), 3),
        "firm": firm,
        "has_tops": bool(server.opts.get("master_tops")),
    }


def _load(minion: Any, command: str, saltenv: str, path: str) -> dict[str, Any]:
    load = {"cmd": command, "id": minion}
    if command == _BODY:
        return {**load, "saltenv": saltenv, "path": path, "loc": 0}
    key = "path" if command == _HASH else "prefix"
    return load if command == _ENVS else {**load, "saltenv": saltenv, key: path}


def _ask(server: Any, load: dict[str, Any]) -> Any:
    try:
        return getattr(server, _METHODS[load["cmd"]])(load)
    except Exception:
        # If the minion needs it, it asks again alone, and Salt reports the error in its own way.
        log.debug("holdfast: %s failed among other questions", load["cmd"], exc_info=True)
        return None


def _goes_by_its_name(file_roots: Mapping[str, list[str]], saltenv: str, path: str) -> bool:
    """Whether only a new file of the same name can hide it. Behind a dangling link, any might."""
    if os.path.normpath(path) != path or any(mark in path for mark in "?|\\"):
        return False
    if saltenv in file_roots:
        roots = file_roots[saltenv]
    else:
        roots = [root.replace("__env__", saltenv) for root in file_roots.get("__env__", ())]
    places = (os.path.join(root, path) for root in roots)
    return not any(os.path.islink(place) and not os.path.exists(place) for place in places)
