"""A running program and its log."""

import contextlib
import os
import re
import signal
import subprocess
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from .waiting import DEADLINE, wait_until


class Log:
    """A growing file. Patterns are regular expressions; `since` is a value from mark()."""

    def __init__(self, path: Path) -> None:
        self.path = path
        path.touch()

    def mark(self) -> int:
        return self.path.stat().st_size

    def text(self, since: int = 0) -> str:
        with self.path.open("rb") as file:
            file.seek(since)
            return file.read().decode(errors="replace")

    def lines(self, pattern: str = "", since: int = 0) -> list[str]:
        return list(filter(re.compile(pattern).search, self.text(since).splitlines()))

    def wait(self, pattern: str, since: int = 0, count: int = 1, timeout: float = DEADLINE) -> str:
        """Return the `count`th line that matches."""
        return wait_until(
            lambda: self.lines(pattern, since)[count - 1 :],
            f"{count} of /{pattern}/ in {self.path.name}",
            timeout,
        )[0]


class Process:
    """A program in a session of its own, with its output appended to a log."""

    def __init__(self, command: Sequence[str], log: Log, env: Mapping[str, str]) -> None:
        self.log = log
        with log.path.open("ab") as output:
            self._child = subprocess.Popen(
                command,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                env=env,
                start_new_session=True,
            )
        self.pid = self._child.pid

    @property
    def running(self) -> bool:
        return self._child.poll() is None

    def signal(self, number: int) -> None:
        self._child.send_signal(number)

    def wait(self, timeout: float = DEADLINE) -> int:
        """The exit status; negative for a signal."""
        return self._child.wait(timeout)

    def stop(self, timeout: float = DEADLINE) -> int:
        self.signal(signal.SIGTERM)
        return self.wait(timeout)

    def kill(self) -> None:
        """SIGKILL this process alone."""
        self.signal(signal.SIGKILL)
        self.wait()

    def family(self) -> list[int]:
        """This process, its descendants, and the orphans of its session."""
        stats = {pid: stat for pid in all_pids() if (stat := process_stat(pid))}
        found = [pid for pid, stat in stats.items() if int(stat[3]) == self.pid]
        for parent in found:
            found += [p for p, stat in stats.items() if int(stat[1]) == parent and p not in found]
        return [pid for pid in found if stats[pid][0] != "Z"]

    def kill_family(self) -> None:
        wait_until(lambda: not signal_all(self.family(), signal.SIGKILL), "processes to die")
        self.wait()


def all_pids() -> list[int]:
    return [int(name) for name in os.listdir("/proc") if name.isdigit()]


def process_stat(pid: int) -> list[str]:
    """The fields of /proc/PID/stat from the state on; none if the process has gone."""
    return _read_proc(pid, "stat").rpartition(")")[2].split()


def process_title(pid: int) -> str:
    return _read_proc(pid, "cmdline").replace("\0", " ").strip()


def signal_all(pids: Iterable[int], number: int) -> int:
    """Return how many were there to be signalled."""
    count = 0
    for pid in pids:
        with contextlib.suppress(ProcessLookupError):
            os.kill(pid, number)
            count += 1
    return count


def freeze_all(pids: Sequence[int]) -> None:
    """SIGSTOP, and wait until it has taken hold."""
    assert pids, "there is no process to freeze"
    signal_all(pids, signal.SIGSTOP)
    wait_until(
        lambda: all(process_stat(pid)[:1] in ([], ["T"], ["Z"]) for pid in pids),
        "processes to stop",
    )


def _read_proc(pid: int, name: str) -> str:
    try:
        return Path(f"/proc/{pid}/{name}").read_text(errors="replace")
    except (FileNotFoundError, ProcessLookupError):
        return ""
