"""A move of the master by DNS, at the same points in every minion's round of checks.

Either kind of minion finds such a move at its next check, so the moment of the move is most of
the result, and starting the minions at chosen times does not fix that moment: salt-minion's round
begins once Python has loaded. So each minion knows the master by a name and an address of its own,
its checks are read from its packets, and its move is timed from them.
"""

import contextlib
import itertools
import statistics
import time
from collections.abc import Mapping
from typing import Any

from netns_tests.harness import Lab, wait_until

from .meters import first_answers, quiet_master, quiet_minion
from .tap import Tap

_TTL = 300


class _Follower:
    """`phase` is the part of a round that lies between its last check and its move."""

    def __init__(
        self, lab: Lab, minion_id: str, options: Mapping[str, Any], phase: float, address: str
    ) -> None:
        label = f"master-of-{minion_id}"
        self.name = f"{label}.example.test"
        self.address = address
        config = options["config"] | {"master": self.name}
        self.minion = quiet_minion(lab, minion_id, **{**options, "config": config, "start": False})
        self._phase = phase
        self._interval: float = config["master_alive_interval"]
        # salt-minion's check is a look-up of the name, and holdfast's a ZMTP command.
        self._check = label.encode() if self.minion.kind == "salt" else b"\x04PING"
        self._checks: list[float] = []

    def move_is_due(self, tap: Tap) -> float:
        """By the wall clock. In the past if this round's moment is over, or no round is known."""
        for when in tap.times_sent(self._check):
            # One check is several packets.
            if not self._checks or when - self._checks[-1] > self._interval / 2:
                self._checks.append(when)
        rounds = [later - earlier for earlier, later in itertools.pairwise(self._checks)]
        return self._checks[-1] + self._phase * statistics.median(rounds) if rounds else 0


def times_to_follow(
    contenders: Mapping[str, tuple[Mapping[str, Any], int]], cap: float
) -> dict[str, list[float]]:
    """Takes each contender's options and number of samples, and gives its times in seconds."""
    with Lab() as lab, contextlib.ExitStack() as stack:
        master, dns = quiet_master(lab), lab.dns(ttl=_TTL)
        followers = {
            _Follower(
                lab, f"{name}-{n}", options, (n + 0.5) / count, master.host.add_address()
            ): name
            for name, (options, count) in contenders.items()
            for n in range(count)
        }
        for one in followers:
            dns.set(one.name, one.address)
            one.minion.start()
        for one in followers:
            master.wait_start(one.minion)
            assert master.ping(one.minion), f"{one.minion} was not well before the move"
        taps = {
            one: stack.enter_context(contextlib.closing(Tap(one.minion.host))) for one in followers
        }
        new_address = master.host.add_address()

        def next_move() -> tuple[float, _Follower] | None:
            moves = [(one.move_is_due(tap), one) for one, tap in taps.items()]
            coming = [move for move in moves if move[0] > time.time()]
            return min(coming, key=lambda move: move[0], default=None)

        times: dict[str, list[float]] = {name: [] for name in contenders}
        while taps:
            due, one = wait_until(next_move, "a minion to check on its master")
            time.sleep(max(0, due - time.time()))
            began = time.monotonic()
            master.host.remove_address(one.address)
            dns.set(one.name, new_address)
            answers = first_answers(master, [one.minion], began, cap)
            times[followers[one]].append(answers[one.minion.id])
            one.minion.host.kill_all()
            del taps[one]
        return times
