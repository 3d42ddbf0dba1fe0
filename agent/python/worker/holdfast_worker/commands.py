"""Follows the commands that a job runs through Salt's cmd module, to tell how they ended."""

from __future__ import annotations

import contextlib
import os
import shlex
import signal
from collections.abc import Callable
from pathlib import Path
from typing import Any

import salt.utils.timed_subprocess

from holdfast_worker import compat
from holdfast_worker.journal import Journal

# The native runner has the same words.
_OUT_OF_MEMORY = b"The kernel's out-of-memory killer ended this command."


def count_oom_kills() -> int:
    """How many processes the kernel has killed for lack of memory, in any control group."""
    with contextlib.suppress(OSError, ValueError, IndexError):
        return int(Path("/proc/vmstat").read_bytes().split(b"\noom_kill ")[1].split()[0])
    return 0


def follow(journal: Journal | None, is_returned: Callable[[], bool]) -> None:
    """`is_returned` says whether Salt would return the present command and its output.

    Other commands are a module's own business, and may hold its passwords.
    """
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

    def run_in_journal(process: Any) -> Any:
        if not journal or not is_returned():
            return run_and_explain(process)
        words = process.command
        journal.write("command", words if isinstance(words, str) else shlex.join(map(str, words)))
        try:
            with journal.busy():
                return run_and_explain(process)
        finally:
            # Being busy has spared this process the signal that ended the command.
            if journal.is_overdue():
                journal.write("output", _output_of(process))
                os._exit(1)
            journal.write("command", "")

    salt.utils.timed_subprocess.TimedProc.run = run_in_journal


def _output_of(process: Any) -> dict[str, str]:
    streams = {name: getattr(process, name, None) for name in ("stdout", "stderr")}
    return {name: (data or b"").decode(errors="replace").rstrip() for name, data in streams.items()}
