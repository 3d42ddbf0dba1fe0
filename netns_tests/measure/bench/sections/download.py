"""One large file over a long, thin line, and a ping meanwhile.

Each download is long enough to be its own average, so there is one sample whatever --repeats says.
The four run side by side, each on a line of its own.
"""

import contextlib
import math
import random
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

from netns_tests.harness import Lab, Master, Minion
from netns_tests.measure.bench import SALT, Row, progress, quiet_master, quiet_minion

LONGEST_SECONDS = 1200
PING_PAUSE_SECONDS = 7


class Line(NamedTuple):
    round_trip: float
    rate: float
    megabytes: int

    def __str__(self) -> str:
        return f"{self.megabytes} MB at {self.round_trip * 1000:g} ms, {self.rate / 1e6:g} Mbit/s"

    @property
    def bare_seconds(self) -> float:
        """Were the line to carry nothing but the file's bytes. IP's and TCP's headers add 3.6%."""
        return self.megabytes * 8e6 / self.rate


LINES = (Line(0.1, 10e6, 100), Line(0.6, 1e6, 100))


def measure(_repeats: int) -> Iterator[Row]:
    with contextlib.ExitStack() as labs:
        sides = []
        for line in LINES:
            lab = labs.enter_context(Lab())
            master = quiet_master(lab)
            (master.file_root / "big").write_bytes(random.randbytes(line.megabytes * 10**6))
            for kind in ("holdfast", "salt"):
                minion = quiet_minion(lab, kind, kind=kind, start=False)
                lab.slow_link(minion, line.round_trip, line.rate)
                minion.start()
                sides.append((master, minion))
        for master, minion in sides:
            master.wait_start(minion)
        for master, minion in sides:
            master.wait_ping(minion)
            # The master keeps the hash, so that neither minion pays for the other's.
            assert master.call(minion, "cp.hash_file", "salt://big")["hsum"]
        progress("four downloads")
        with ThreadPoolExecutor(len(sides)) as pool:
            results = list(pool.map(lambda side: download(*side), sides))
    for line, ours, theirs in zip(LINES, results[::2], results[1::2], strict=True):
        shares = (f"{line.bare_seconds / seconds:.1%}" for seconds, _ in (ours, theirs))
        yield Row(
            f"a file of {line}",
            "s",
            [ours[0]],
            {SALT: [theirs[0]]},
            limit=round(line.bare_seconds / 0.9, 1),
            note="{} of the line's rate, against {}".format(*shares),
        )
        yield Row(f"a ping beside {line}", "ms", ours[1], {SALT: theirs[1]})


def download(master: Master, minion: Minion) -> tuple[float, list[float]]:
    """Seconds from publishing to the return, and the milliseconds of each ping meanwhile."""
    began = time.monotonic()
    tag = f"salt/job/{master.publish(minion, 'cp.cache_file', 'salt://big')}/ret/{minion}"
    pings: dict[str, float] = {}
    returned = None
    while not returned and time.monotonic() - began < LONGEST_SECONDS:
        try:
            returned = master.events.wait(tag, timeout=PING_PAUSE_SECONDS)
        except TimeoutError:
            sent = time.monotonic()
            pings[master.publish(minion, "test.ping")] = sent
    if not returned:
        return math.inf, [math.inf]
    assert Path(returned.data["return"]).read_bytes() == (master.file_root / "big").read_bytes()
    answers = {jid: master.events.wait(f"salt/job/{jid}/ret/{minion}") for jid in pings}
    return returned.time - began, [(answers[jid].time - pings[jid]) * 1000 for jid in pings]
