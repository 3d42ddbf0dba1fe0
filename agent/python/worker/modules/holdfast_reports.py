"""What holdfast knows of itself. The daemon answers a plain call by itself, without Python."""

# ruff: noqa: F821  (Salt's loader fills in the dunders)

from __future__ import annotations

from typing import Any

from holdfast_worker import control
from salt.exceptions import CommandExecutionError

__opts__: dict[str, Any]

# A file of this name would hide the master extension's module, where both are installed.
__virtualname__ = "holdfast"


def __virtual__() -> str:
    return __virtualname__


def _ask(command: str, **patience: Any) -> Any:
    try:
        return control.call(__opts__["holdfast_run_dir"], command, **patience)
    except control.ControlError as error:
        raise CommandExecutionError(str(error)) from None


def status() -> Any:
    """Give the state of each master and why, and of jobs, spool and worker.

    CLI Example: ``salt '*' holdfast.status``
    """
    return _ask("status")


def history() -> Any:
    """Give past outages with cause and length, and each master's availability.

    CLI Example: ``salt '*' holdfast.history``
    """
    return _ask("history")


def doctor() -> Any:
    """Walk the way to each master, and name the cause of a fault and its remedy.

    CLI Example: ``salt '*' holdfast.doctor``
    """
    return _ask("doctor", seconds=None)  # the daemon has a limit
