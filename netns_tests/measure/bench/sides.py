"""holdfast and two releases of salt-minion, each with a master of its own."""

import contextlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from netns_tests.harness import RELEASES, Lab, Master, Minion

from .meters import minion_with_everything_on, quiet_master, quiet_minion
from .row import SALT, Row

OURS = "holdfast"
# The lightest salt-minion that is still maintained. Ratios are to the newest.
OLDEST_RELEASE = RELEASES[-1]
OLDEST_SALT = f"{SALT} {OLDEST_RELEASE.split('.')[0]}"

# By side, one figure for each repeat.
Samples = Mapping[str, Sequence[float]]


@dataclass
class Side:
    """With one master, each minion would be sent the others' jobs."""

    master: Master
    minion: Minion


@contextlib.contextmanager
def three_sides(**master_options: Any) -> Iterator[dict[str, Side]]:
    """The minions are not started yet, but for holdfast."""
    with Lab() as ours, Lab() as newest, Lab() as oldest:
        masters = [quiet_master(lab, **master_options) for lab in (ours, newest)]
        # Its file.recurse finds no directory on a 3008 master.
        masters.append(quiet_master(oldest, release=OLDEST_RELEASE, **master_options))
        minions = {
            OURS: minion_with_everything_on(ours),
            SALT: quiet_minion(newest, kind="salt", start=False),
            OLDEST_SALT: quiet_minion(oldest, kind="salt", release=OLDEST_RELEASE, start=False),
        }
        yield {
            name: Side(master, minion)
            for master, (name, minion) in zip(masters, minions.items(), strict=True)
        }


def start_all(sides: Mapping[str, Side]) -> None:
    for side in sides.values():
        if not side.minion.running:
            side.minion.start()
    for side in sides.values():
        side.master.wait_start(side.minion)
        side.master.wait_ping(side.minion)


def in_turns(
    sides: Mapping[str, Side], repeats: int, sample: Callable[[Side], Sequence[float]]
) -> list[Samples]:
    """The samples of each of the figures that `sample` gives."""
    rounds = [{name: sample(side) for name, side in sides.items()} for _ in range(repeats)]
    figures = range(len(next(iter(rounds[0].values()))))
    return [{name: [taken[name][n] for taken in rounds] for name in sides} for n in figures]


def compared(name: str, unit: str, samples: Samples, **options: Any) -> Row:
    peers = {peer: samples[peer] for peer in (SALT, OLDEST_SALT)}
    return Row(name, unit, samples[OURS], peers, **options)
