"""holdfast.move and holdfast.trust. Each returns a comment, or raises UnchangedError."""

from __future__ import annotations

import contextlib
import fcntl
import json
import os
import tempfile
import time
from typing import Any

import salt.config
import salt.utils.crypt

from holdfast_worker import control
from holdfast_worker.disk import sync_directory
from holdfast_worker.guard import GuardError, checked_timeout

# Salt reads minion.d in the order of the names, and the last word counts.
_FILE = "minion.d/zz-holdfast-move.conf"
_LONGEST_TRY_SECONDS = 45.0
_LONGEST_PAUSE_SECONDS = 5.0


class UnchangedError(Exception):
    """Why nothing was done."""


def _ask(opts: Any, command: str, **arguments: Any) -> Any:
    try:
        return control.call(opts["holdfast_run_dir"], command, arguments)
    except control.ControlError as error:
        raise UnchangedError(str(error)) from error


def trust(opts: Any, finger: Any) -> str:
    _ask(opts, "trust", finger=str(finger))
    comment = f"A master whose key has the fingerprint {finger} is believed, and replaces the pin"
    if opts.get("master_finger"):
        comment += ". After the rotation, set master_finger to it: salt-call needs that"
    return comment


def move(opts: Any, master: Any, finger: Any, timeout: Any) -> str:
    if not isinstance(master, str) or not master.strip():
        raise UnchangedError("name one master, as HOST or HOST:PORT")
    try:
        seconds = checked_timeout(timeout)
    except GuardError as error:
        raise UnchangedError(str(error)) from error
    # Each of two would take the other's trial for its own, and put back the other's file.
    with open(os.path.join(opts["holdfast_run_dir"], "move.lock"), "ab") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError as error:
            raise UnchangedError("another move is under way") from error
        if problem := _ask(opts, "status")["config"]["problem"]:
            raise UnchangedError(f"mend the config, and reload it: {problem}")
        return _leave_for(opts, master, _sign_in(opts, master, str(finger), seconds))


def _leave_for(opts: Any, master: str, key: str) -> str:
    settings = {"master": master, "master_type": "str", "master_finger": _finger_of(opts, key)}
    path = os.path.join(os.path.dirname(opts["conf_file"]), _FILE)
    lines = [f"{name}: {json.dumps(value)}\n" for name, value in settings.items()]
    reloaded = False
    try:
        with contextlib.ExitStack() as undo:
            undo.callback(lambda: _reload_quietly(opts) if reloaded else None)
            _replace(path, "".join(["# Written by holdfast.move.\n", *lines]).encode(), undo)
            _check_in_effect(opts, settings, path)
            reloaded = True
            _put_on_trial(opts)
            undo.pop_all()
    except OSError as error:
        raise UnchangedError(f"cannot write {path}: {error}") from error
    return f"{master} has signed this minion in, and {path} names it. The minion leaves for it now"


def _sign_in(opts: Any, master: str, finger: str, timeout: float | None) -> str:
    """Try until the master has answered a request, and give its public key."""
    began, pause = time.monotonic(), 0.5
    left = timeout or _LONGEST_TRY_SECONDS
    while True:
        seconds = min(max(left, 2.0), _LONGEST_TRY_SECONDS)
        answer = _ask(opts, "trial.visit", master=master, finger=finger, seconds=seconds)
        if "master_key" in answer:
            return str(answer["master_key"])
        left = began + (timeout or answer["timeout"]) - time.monotonic() - pause
        # Waiting helps a key that is pending, and a master that is starting. Not a wrong master.
        if left <= 0 or answer["finding"].endswith("(master_key_mismatch)"):
            raise UnchangedError(answer["finding"])
        time.sleep(pause)
        pause = min(2 * pause, _LONGEST_PAUSE_SECONDS)


def _finger_of(opts: Any, key: str) -> str:
    """As this release of Salt computes it from the pinned file, which is what salt-call does."""
    with tempfile.NamedTemporaryFile("w", dir=opts["holdfast_run_dir"]) as file:
        file.write(key)
        file.flush()
        return str(salt.utils.crypt.pem_finger(file.name, sum_type=opts["hash_type"]))


def _replace(path: str, content: bytes, undo: contextlib.ExitStack) -> None:
    directory = os.path.dirname(path)
    if not os.path.isdir(directory):
        os.mkdir(directory, 0o755)
        undo.callback(os.rmdir, directory)
    before = None
    with contextlib.suppress(FileNotFoundError), open(path, "rb") as file:
        before = file.read()
    _write(path, content)
    undo.callback(lambda: os.unlink(path) if before is None else _write(path, before))


def _write(path: str, content: bytes) -> None:
    draft = f"{path}.{os.getpid()}.tmp"
    try:
        with open(draft, "wb") as file:
            file.write(content)
            file.flush()
            os.fchmod(file.fileno(), 0o644)
            os.fsync(file.fileno())
        os.rename(draft, path)
    finally:
        with contextlib.suppress(FileNotFoundError):
            os.unlink(draft)
    sync_directory(os.path.dirname(path))


def _check_in_effect(opts: Any, settings: dict[str, str], path: str) -> None:
    seen = salt.config.minion_config(opts["conf_file"], minion_id=opts["id"])
    if lost := [name for name, value in settings.items() if seen[name] != value]:
        raise UnchangedError(f"{path} is not read, or a later file sets {' and '.join(lost)}")


def _put_on_trial(opts: Any) -> None:
    """The daemon keeps the master that asked until that has this job's result."""
    _ask(opts, "reload")
    while (held := _ask(opts, "status")["connection_settings"])["state"] == "on_trial":
        time.sleep(0.1)
    if held["state"] == "undone":
        raise UnchangedError(held["trial"]["comment"])


def _reload_quietly(opts: Any) -> None:
    with contextlib.suppress(UnchangedError):
        _ask(opts, "reload")
