"""What a command shows on a terminal."""

import contextlib
import os
import pty
import subprocess
from collections.abc import Mapping, Sequence
from pathlib import Path


def on_terminal(command: Sequence[str | Path], env: Mapping[str, str]) -> bytes:
    ours, theirs = pty.openpty()
    shown = b""
    with os.fdopen(ours, "rb", 0) as screen, subprocess.Popen(command, stdout=theirs, env=env):
        os.close(theirs)
        # A terminal hands its text over in pieces, and ends with an error, not an empty read.
        with contextlib.suppress(OSError):
            while piece := screen.read(4096):
                shown += piece
    return shown
