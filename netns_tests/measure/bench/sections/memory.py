"""What a large result, argument or pillar costs the daemon at its peak."""

import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import msgpack

from netns_tests.harness import RELEASES, Lab, Master, Minion, wait_until
from netns_tests.measure.bench import Row, progress, quiet_master, quiet_minion
from netns_tests.scenarios.spool.support import wait_spooled

# A master from 3008.6 on takes no message of over 50 MiB.
RELEASE = next(release for release in RELEASES if release.startswith("3007."))
MILLION = 1_000_000
# Each is a count of bytes in one text, or of keys in one map.
SHAPES = {"6 MiB": (6 << 20, 0), "60 MiB": (60 << 20, 0), "a million keys": (0, MILLION)}

MAKE = """
def make(size, keys):
    return {f"key{number:07}": number for number in range(keys)} if keys else "x" * size
"""
MODULE = f"""
import os, time
{MAKE}
def hold(gate, value):
    open(gate, "w").close()
    while os.path.exists(gate):
        time.sleep(0.05)

def pillar_length():
    return len(__pillar__.get("large", ""))
"""


def measure(repeats: int) -> Iterator[Row]:
    with Lab() as lab:
        master = quiet_master(lab, release=RELEASE, config={"job_cache": False})
        master.write_files({"_modules/large.py": MODULE})
        minion = quiet_minion(lab, release=RELEASE)
        master.wait_start(minion)
        synced = master.call(minion, "saltutil.sync_modules")
        assert synced == ["modules.large"], synced
        for kind in (result, argument, pillar):
            # The first use of a path reads its code from disk, which is no cost of the value.
            kind(master, minion, 300_000, 0)
            for name, (size, keys) in SHAPES.items():
                progress(f"{kind.__name__}, {name}")
                packed = len(msgpack.packb(value_of(size, keys)))
                samples = [kind(master, minion, size, keys) / packed for _ in range(repeats)]
                yield Row(f"peak per byte of {kind.__name__}, {name}", "bytes", samples, limit=2)


def value_of(size: int, keys: int) -> Any:
    return {f"key{number:07}": number for number in range(keys)} if keys else "x" * size


def watch_peak(minion: Minion) -> Callable[[], int]:
    """Gives a function that says by how many bytes the daemon has outgrown its present size."""
    wait_spooled(minion, 0)

    def read(field: str) -> int:
        status = Path(f"/proc/{minion.pid}/status").read_text()
        return int(re.findall(rf"{field}:\s+(\d+) kB", status)[0]) * 1024

    # What is still held of the last value would hide the cost of this one.
    wait_until(lambda: read("RssAnon") < 5 << 20, "the daemon to give its memory back")
    Path(f"/proc/{minion.pid}/clear_refs").write_text("5")
    before = read("VmRSS")
    return lambda: read("VmHWM") - before


def result(master: Master, minion: Minion, size: int, keys: int) -> int:
    peak = watch_peak(minion)
    assert master.job(minion, "large.make", size, keys)["retcode"] == 0
    wait_spooled(minion, 0)
    return peak()


def argument(master: Master, minion: Minion, size: int, keys: int) -> int:
    """Until the job runs. Its return repeats the argument, and is a result of that size."""
    peak = watch_peak(minion)
    gate = minion.root / "gate"
    jid = master.publish(minion, "large.hold", str(gate), kwarg={"value": value_of(size, keys)})
    wait_until(gate.exists, "the job to run", timeout=300)
    cost = peak()
    gate.unlink()
    master.wait_return(jid, minion, timeout=300)
    return cost


def pillar(master: Master, minion: Minion, size: int, keys: int) -> int:
    def put_in_force(size: int, keys: int) -> None:
        master.set_pillar(f"#!py\n{MAKE}\ndef run():\n    return {{'large': make({size}, {keys})}}")
        master.call(minion, "saltutil.refresh_pillar")
        jid = master.publish(minion, "large.pillar_length")
        assert master.wait_return(jid, minion, timeout=300)["return"] == size + keys

    peak = watch_peak(minion)
    put_in_force(size, keys)
    cost = peak()
    put_in_force(0, 0)
    return cost
