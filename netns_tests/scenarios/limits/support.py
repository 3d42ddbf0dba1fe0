"""Runs the program under a cap, so that a limit that does not hold ends it, and fails the test."""

import subprocess

from netns_tests.harness import DEADLINE, Minion, holdfast_binary
from netns_tests.harness.host import Argument

MIB = 1 << 20
# A daemon that carries the largest message holds several copies of it for a moment.
DAEMON_MIB = 2048
COMMAND_MIB = 512


def capped(mebibytes: int) -> list[str]:
    """CPU time is the deadline, because a busy machine does not stretch it."""
    return ["prlimit", f"--as={mebibytes * MIB}", "--cpu=60", "--nofile=4096", "--core=0"]


def run_capped(*arguments: Argument, input: str = "") -> tuple[int, str]:
    """The exit status of `holdfast ARGUMENTS`, and all that it printed."""
    done = subprocess.run(
        [*capped(COMMAND_MIB), holdfast_binary(), *map(str, arguments)],
        input=input,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        timeout=DEADLINE,
    )
    return done.returncode, done.stdout


def start_capped(minion: Minion, mebibytes: int = DAEMON_MIB) -> Minion:
    minion.log_level = "info"
    minion.start(*capped(mebibytes))
    return minion
