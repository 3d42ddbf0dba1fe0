"""holdfast.trust. It returns a comment, or raises UnchangedError."""

from __future__ import annotations

import os
from typing import Any

from holdfast_worker import control


class UnchangedError(Exception):
    """Why nothing was done."""


def _ask(opts: Any, command: str, seconds: float = 60.0, /, **arguments: Any) -> Any:
    path = os.path.join(opts["holdfast_run_dir"], "control.sock")
    try:
        return control.call(path, command, arguments, seconds)
    except control.RefusedError as error:
        raise UnchangedError(str(error)) from error
    except OSError as error:
        raise UnchangedError(f"cannot reach holdfast at {path}: {error}") from error


def trust(opts: Any, finger: Any) -> str:
    _ask(opts, "trust", finger=str(finger))
    comment = f"A master whose key has the fingerprint {finger} is believed, and replaces the pin"
    if opts.get("master_finger"):
        comment += ". After the rotation, set master_finger to it: salt-call needs that"
    return comment
