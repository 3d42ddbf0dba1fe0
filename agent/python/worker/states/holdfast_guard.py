"""Undo the rest of a state run if it cuts the minion off from its masters."""

# ruff: noqa: F821  (Salt's loader fills in the dunders)

from __future__ import annotations

from typing import Any

from holdfast_worker.guard import Guard, GuardError
from holdfast_worker.guarded_run import GuardedRun
from holdfast_worker.progress import public_id

__opts__: dict[str, Any]
__low__: dict[str, Any]

# A file of this name would hide the master extension's states, where both are installed.
__virtualname__ = "holdfast"


def __virtual__() -> str:
    return __virtualname__


def mod_init(low: dict[str, Any]) -> bool:
    """In a process of its own, a guard could not follow the run."""
    if low["fun"] == "guarded":
        low.pop("parallel", None)
    return False  # Or Salt would not call it for the next guard.


def guarded(
    name: str, files: Any = None, undo: Any = None, timeout: Any = None, **others: Any
) -> dict[str, Any]:
    """Save ``files``. Unless a master answers a new connection after the rest of the run, put them
    back and run ``undo``. ``timeout`` is how long the minion may be cut off.

    .. code-block:: yaml

        firewall:
          holdfast.guarded:
            - files: [/etc/nftables.conf]
            - undo: nft -f /etc/nftables.conf
    """
    run = None
    result = True
    try:
        run = None if __opts__["test"] else GuardedRun.around_this_state()
        # Salt's own check would fail this state alone, and the rest would run unguarded.
        if unknown := [key for key in others if not key.startswith("__")]:
            raise GuardError(f"it takes files, undo and timeout, and not {', '.join(unknown)}")
        label = f"state {public_id(__low__) or 'holdfast.guarded'}"
        guard = Guard.checked(__opts__["holdfast_run_dir"], label, files, undo, timeout)
        if run:
            run.guard(__low__, guard)
        comment = f"The rest of the run {'is' if run else 'would be'} on trial"
    except GuardError as error:
        result, comment = False, str(error)
        if run:
            run.stop(f"its guard, {__low__['__id__']}, has failed")
    return {"name": name, "result": result, "changes": {}, "comment": comment}
