"""What the scenarios about jobs share."""

import fcntl
from pathlib import Path
from typing import Any

from netns_tests.harness import Lab, Master, Minion, wait_until


class Gate:
    """Keeps shell commands running until the test lets them go on, and counts them."""

    def __init__(self, directory: Path, name: str = "gate") -> None:
        self._path = directory / name
        self._arrivals = directory / f"{name}.arrivals"
        self._arrivals.touch()
        self._lock = self._path.open("w")
        fcntl.flock(self._lock, fcntl.LOCK_EX)

    def then(self, command: str = "true") -> str:
        return f"echo >> {self._arrivals}; flock --shared {self._path} true; {command}"

    def arrivals(self) -> int:
        return len(self._arrivals.read_text())

    def wait_arrivals(self, count: int = 1) -> None:
        wait_until(lambda: self.arrivals() >= count, f"{count} jobs to reach the gate")

    def open(self) -> None:
        self._lock.close()


def started(lab: Lab, master: Master, *args: Any, **kwargs: Any) -> Minion:
    """A minion that has fired its start event."""
    minion = lab.minion(*args, masters=[master], **kwargs)
    master.wait_start(minion)
    return minion


def start_again(master: Master, minion: Minion, *wrapper: str) -> None:
    mark = master.events.mark()
    minion.start(*wrapper)
    master.wait_start(minion, mark)


def distinct_returns(master: Master, jid: str, minion: Minion) -> list[Any]:
    """A result may be sent twice, but always under one id."""
    returns = master.events.matching(f"salt/job/{jid}/ret/{minion}")
    return list({event.data["holdfast"]["uid"]: event.data for event in returns}.values())


def typed(value: Any) -> Any:
    """For comparing: to Python, True is 1 and 1 is 1.0."""
    if isinstance(value, dict):
        return {typed(key): typed(item) for key, item in value.items()}
    return [typed(item) for item in value] if isinstance(value, list) else (type(value), value)
