"""What the scenarios of the fleet's view share."""

from collections.abc import Sequence
from typing import Any

from netns_tests.harness import Lab, Master, Minion, wait_until
from netns_tests.harness.faults import Fault


def row(master: Master, minion: Minion | str) -> dict[str, Any]:
    found: dict[str, Any] = master.runner("holdfast.minions", str(minion))[str(minion)]
    return found


def wait_row(master: Master, minion: Minion | str, /, **wanted: Any) -> dict[str, Any]:
    """A value may be a test of the field."""
    last: dict[str, Any] = {}

    def matches() -> bool:
        last.update(row(master, minion))
        return all(v(last[k]) if callable(v) else last[k] == v for k, v in wanted.items())

    try:
        wait_until(matches, f"{minion} to show {wanted}")
    except TimeoutError as error:
        raise TimeoutError(f"{error}; it shows {last}") from None
    return last


def wait_followed(master: Master, *minions: Minion) -> None:
    """Until the master has found their connections, and so knows their addresses."""
    for minion in minions:
        wait_row(master, minion, state="up", address=bool)


def announced(master: Master, minion: Minion) -> list[str]:
    found = master.events.matching(f"holdfast/minion/{minion}/*")
    words = [event.tag.rpartition("/")[2] for event in found]
    return [word for word in words if word in ("up", "down", "duplicate")]


def timeline(master: Master, minion: Minion) -> list[tuple[str, str]]:
    periods = master.runner("holdfast.timeline", minion.id)["timeline"]
    return [(one["state"], one["reason"]) for one in periods if one["reason"] != "never_heard"]


class Nat(Fault):
    """The router gives these minions' connections one address of its own, and new ports."""

    def __init__(self, lab: Lab, minions: Sequence[Minion]) -> None:
        self._router = lab.router
        self.address = lab.unused_address()
        sources = ", ".join(minion.address for minion in minions)
        rule = f"ip saddr {{ {sources} }} meta l4proto tcp snat to {self.address} fully-random"
        chain = f"chain out {{ type nat hook postrouting priority 100; {rule}; }}"
        self._router.run("nft", "-f", "-", input=f"table ip shared {{\n{chain}\n}}\n")
        super().__init__()

    def _remove(self) -> None:
        self._router.run("nft", "delete", "table", "ip", "shared")
