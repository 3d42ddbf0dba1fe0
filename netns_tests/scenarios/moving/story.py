"""What the scenarios about addresses share."""

import re

from netns_tests.harness import Master, Minion

NAME = "salt.example.test"
# For the scenarios that are not about the interval, so that they need not wait for it.
QUICK = {"master": NAME, "master_alive_interval": 1}


def moved(old: str, new: str) -> str:
    """The pattern of Salt's own log line."""
    return re.escape(f"Master ip address changed from {old} to {new}") + "$"


def peers(minion: Minion) -> set[str]:
    """The addresses that the minion has connections to."""
    return {peer for _, _, peer, _ in minion.host.connections()}


def settle(master: Master, minion: Minion) -> None:
    master.wait_start(minion)
    assert master.ping(minion)
