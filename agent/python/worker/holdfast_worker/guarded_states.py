"""Which states of a run make a guard's change.

If one of them fails, the change is half made: a file may be written and not loaded, which no
connection can show, and the next run would not load it either. Any other failure is no reason to
undo, or one broken state would keep a whole highstate from ever changing the firewall.
"""

from __future__ import annotations

import fnmatch
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

Chunk = Mapping[str, Any]

# Salt has turned their `_in` forms into these, all but listen_in.
_REQUISITES = (
    "require",
    "require_any",
    "watch",
    "watch_any",
    "onchanges",
    "onchanges_any",
    "listen",
)


def key_of(chunk: Chunk) -> str:
    """That of its result."""
    return "_|-".join(str(chunk[part]) for part in ("state", "__id__", "name", "fun"))


def first_failure(
    guard_key: str, files: Sequence[str], chunks: Sequence[Chunk], results: Mapping[str, Any]
) -> Chunk | None:
    """Among the states that manage `files`, and all that depend on one of those or on the guard."""
    failed = {key for key, result in results.items() if result.get("result") is False}
    if not failed:
        return None
    change = [one for one in chunks if key_of(one) == guard_key or _manages(one, files)]
    others = [one for one in chunks if not any(one is part for part in change)]
    for part in change:  # It grows.
        listener = {**part, "__id__": f"listener_{part['__id__']}", "fun": "mod_watch"}
        if key_of(part) in failed or key_of(listener) in failed:
            return part
        rest: list[Chunk] = []
        for other in others:
            (change if _depends(other, part) else rest).append(other)
        others = rest
    return None


def _manages(chunk: Chunk, files: Sequence[str]) -> bool:
    name = f"{chunk['name']}/"
    return chunk["state"] == "file" and any(name.startswith(f"{f.rstrip('/')}/") for f in files)


def _depends(chunk: Chunk, on: Chunk) -> bool:
    return any(_names(on, *target) for target in _targets(chunk, _REQUISITES)) or any(
        _names(chunk, *target) for target in _targets(on, ["listen_in"])
    )


def _targets(chunk: Chunk, requisites: Sequence[str]) -> Iterator[tuple[str, str]]:
    for requisite in requisites:
        for target in chunk.get(requisite) or ():
            for kind, pattern in target.items() if isinstance(target, dict) else [("id", target)]:
                yield str(kind).split(".")[0], str(pattern)


def _names(chunk: Chunk, kind: str, pattern: str) -> bool:
    if kind not in ("sls", "id", chunk["state"]):
        return False
    names = [chunk.get("__sls__")] if kind == "sls" else [chunk["__id__"], chunk["name"]]
    return any(name == pattern or fnmatch.fnmatchcase(str(name), pattern) for name in names)
