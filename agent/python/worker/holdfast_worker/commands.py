"""Follows the commands that a job runs through Salt's cmd module, to tell how they ended."""

from __future__ import annotations

import contextlib
import os
import shlex
import signal
import subprocess
import time
import traceback
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import salt.utils.timed_subprocess

from holdfast_worker import compat
from holdfast_worker.journal import Journal
from holdfast_worker.keeper import GRACE_SECONDS

# The native runner has the same words.
_OUT_OF_MEMORY = b"This command was killed, most likely by the kernel's out-of-memory killer."
_STREAMS = ("stdout", "stderr")
_STREAMS_BY_FUNCTION = {
    "cmd.retcode": (),
    "cmd.script_retcode": (),
    "cmd.run_stdout": ("stdout",),
    "cmd.run_stderr": ("stderr",),
}
# Salt's functions that run a state's checks.
_CHECKS = {
    "_run_check_onlyif": "onlyif",
    "_run_check_unless": "unless",
    "_run_check_cmd": "check_cmd",
}
# poll() can wait no longer.
_LONGEST_WAIT_SECONDS = 24 * 24 * 3600


class Returned(NamedTuple):
    """What Salt itself would return of a command. The rest may hold passwords."""

    command: str | None  # None for the words that it is run with
    streams: tuple[str, ...] = _STREAMS


def _callers() -> list[tuple[str, str]]:
    codes = (frame.f_code for frame, _ in traceback.walk_stack(None))
    return [(code.co_filename, code.co_name) for code in codes]


def returned_by_state(low: dict[str, Any]) -> Returned | None:
    """Only a cmd state's own command, by its name: no check's or slot's, no script's arguments."""
    is_own = any(file.endswith("/states/cmd.py") for file, _ in _callers())
    calls_python = str(low.get("sfun", low.get("fun"))).endswith("call")
    is_hidden = low.get("hide_output") or low.get("no_log")
    if low.get("state") != "cmd" or not is_own or calls_python or is_hidden:
        return None
    return Returned(str(low.get("name")))


def returned_by_function(name: str, arguments: Any) -> Returned | None:
    def is_given(keyword: str) -> bool:
        return any(
            each.get(keyword) if isinstance(each, dict) else str(each).startswith(f"{keyword}=")
            for each in (arguments if isinstance(arguments, (list, tuple)) else ())
        )

    if not name.startswith("cmd.") or is_given("hide_output"):
        return None
    # A template may have put pillar into it.
    return Returned("" if is_given("template") else None, _STREAMS_BY_FUNCTION.get(name, _STREAMS))


def count_oom_kills() -> int:
    """How many processes the kernel has killed for lack of memory, in any control group."""
    with contextlib.suppress(OSError, ValueError, IndexError):
        return int(Path("/proc/vmstat").read_bytes().split(b"\noom_kill ")[1].split()[0])
    return 0


def explain_oom_kills() -> None:
    run = compat.find("salt.utils.timed_subprocess:TimedProc.run")
    if not run:
        return

    def run_and_explain(process: Any) -> Any:
        kills = count_oom_kills()
        code = run(process)
        if code in (-signal.SIGKILL, 128 + signal.SIGKILL) and count_oom_kills() > kills:
            stream = "stdout" if process.stderr is None else "stderr"
            lines = ((getattr(process, stream) or b"").rstrip(), _OUT_OF_MEMORY)
            setattr(process, stream, b"\n".join(filter(None, lines)))
        return code

    salt.utils.timed_subprocess.TimedProc.run = run_and_explain


def follow(journal: Journal, returned: Callable[[], Returned | None]) -> None:
    """`returned` says what Salt would return of the present command."""
    _follow_pipes(journal, returned)
    _follow_terminals(journal, returned)


def _note_command(journal: Journal, returned: Returned, words: Any) -> None:
    given = words if isinstance(words, str) else shlex.join(map(str, words))
    journal.write("command", given if returned.command is None else returned.command)


def _follow_pipes(journal: Journal, returned: Callable[[], Returned | None]) -> None:
    run = compat.find("salt.utils.timed_subprocess:TimedProc.run")
    if not run:
        return

    def run_unseen(process: Any) -> Any:
        check = next((_CHECKS[name] for _, name in _callers() if name in _CHECKS), None)
        if not check:
            return run(process)
        journal.write("place", f"Check: {check}")
        try:
            return run(process)
        finally:
            journal.write("place", "")

    def run_in_journal(process: Any) -> Any:
        shown = returned()
        if not shown:
            return run_unseen(process)
        _note_command(journal, shown, process.command)
        _stop_reading(process.process, journal.deadline + GRACE_SECONDS + 0.5)
        with journal.busy():
            try:
                return run(process)
            finally:
                # Being busy has spared this process the signal that ended the command.
                if journal.is_overdue():
                    for stream in shown.streams:
                        data = getattr(process, stream, None) or b""
                        journal.write("output", stream, data.decode(errors="replace"))
                    journal.write("gave_up")
                    os._exit(1)
                journal.write("command", "")

    salt.utils.timed_subprocess.TimedProc.run = run_in_journal


def _stop_reading(process: Any, when: float) -> None:
    """A service that the command started may hold its pipes open, and lives on."""
    communicate = process.communicate

    def until_then(**options: Any) -> Any:
        try:
            return communicate(**options, timeout=when - time.monotonic())
        except subprocess.TimeoutExpired as so_far:
            return so_far.stdout, so_far.stderr

    if when - time.monotonic() < _LONGEST_WAIT_SECONDS:
        process.communicate = until_then


def _follow_terminals(journal: Journal, returned: Callable[[], Returned | None]) -> None:
    """For `use_vt`. Salt reads a terminal in small pieces, so each is noted as it comes."""
    terminal = compat.find("salt.utils.vt:Terminal")
    if not terminal:
        return
    start = terminal.__init__

    def start_in_journal(process: Any, *arguments: Any, **options: Any) -> None:
        start(process, *arguments, **options)
        shown = returned()
        if not shown:
            return
        _note_command(journal, shown, process.args)
        receive, close = process.recv, process.close

        def receive_and_note(*size: Any) -> Any:
            pieces = receive(*size)
            for stream, piece in zip(_STREAMS, pieces, strict=False):
                if piece and stream in shown.streams:
                    journal.write("output", stream, piece)
            return pieces

        def close_and_note(*more: Any, **how: Any) -> None:
            del process.recv, process.close
            close(*more, **how)
            journal.write("command", "")

        process.recv, process.close = receive_and_note, close_and_note

    terminal.__init__ = start_in_journal
