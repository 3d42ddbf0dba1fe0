"""Change the minion's master, or the master's key, without losing the minion."""

# ruff: noqa: F821  (Salt's loader fills in the dunders)

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from holdfast_worker import compat, masters

__opts__: dict[str, Any]
__context__: dict[str, Any]

# A file of this name would hide the master extension's module, where both are installed.
__virtualname__ = "holdfast"


def __virtual__() -> str:
    return __virtualname__


def _run(action: Callable[..., str], *arguments: Any) -> dict[str, Any]:
    try:
        return {"result": True, "comment": action(compat.unwrap(__opts__), *arguments)}
    except masters.UnchangedError as error:
        __context__["retcode"] = 1
        return {"result": False, "comment": f"Nothing has changed: {error}"}


def move(master: Any = None, finger: Any = None, timeout: Any = None) -> dict[str, Any]:
    """Sign in to another master, whose key has that fingerprint, and only then move to it.

    CLI Example: ``salt '*' holdfast.move salt2.example finger=5f:2c:... timeout=300``
    """
    return _run(masters.move, master, finger, timeout)


def trust(finger: Any = None) -> dict[str, Any]:
    """Name the masters' next key. The first master to show it replaces the present one.

    CLI Example: ``salt '*' holdfast.trust finger=5f:2c:...``
    """
    return _run(masters.trust, finger)
