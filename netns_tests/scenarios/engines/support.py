"""An engine and a beacon that write down what happens to them, and ways to look at both."""

import json
from pathlib import Path
from typing import Any

from netns_tests.harness import DEFAULT_RELEASE, Lab, Master, Minion, wait_until
from netns_tests.harness.process import process_title

DIARIST = """
import os, signal, time

VERSION = "first"

def note(text):
    with open(os.path.join(__opts__["root_dir"], "diary"), "a") as diary:
        diary.write(f"{os.getpid()} {text}\\n")

def start(word="", stubborn=False, crash=False):
    if crash:
        raise RuntimeError("out of cheese")
    if stubborn:
        signal.signal(signal.SIGTERM, lambda *_: note("ignored SIGTERM"))
    try:
        note(f"start {word}")
        __salt__["event.send"](f"diarist/{word}", version=VERSION, colour=__pillar__.get("colour"))
        while True:
            time.sleep(600)
    finally:
        note("finally")

def stop():
    note("stop")
"""

TICKER = """
import time

def validate(config):
    return (not any("invalid" in item for item in config), "this will not do")

def beacon(config):
    time.sleep(sum(item.get("sleep", 0) for item in config))
    __context__["ticks"] = __context__.get("ticks", 0) + 1
    return [{"tick": __context__["ticks"], "colour": __pillar__.get("colour")}]
"""

FILES = {"_engines/diarist.py": DIARIST, "_beacons/ticker.py": TICKER}


def diarist(word: str, **options: Any) -> dict[str, Any]:
    return {"engine_module": "diarist", "word": word, **options}


def synced_minion(
    lab: Lab, *masters: Master, release: str = DEFAULT_RELEASE, **options: Any
) -> Minion:
    """One that has FILES already, as if it had synced them in an earlier life."""
    minion = lab.minion(masters=masters, release=release, start=False, **options)
    for name, text in FILES.items():
        path = minion.root / "var/cache/salt/minion/extmods" / name.lstrip("_")
        path.parent.mkdir(parents=True)
        path.write_text(text)
    minion.log_level = "info"
    minion.start()
    for master in masters:
        master.wait_start(minion)
    return minion


def rows(minion: Minion, kind: str = "engines") -> dict[str, Any]:
    return {
        row["name"]: row for row in json.loads(minion.holdfast("engines", "--json").stdout)[kind]
    }


def running(minion: Minion, *names: str, kind: str = "engines") -> dict[str, int]:
    """Wait until just these exist and run, and give their pids."""

    def settled() -> list[dict[str, int]]:
        now = rows(minion, kind)
        if sorted(now) != sorted(names) or any(row["state"] != "running" for row in now.values()):
            return []
        return [{name: row["pid"] for name, row in now.items()}]

    return wait_until(settled, f"{names} to run")[0]


def titled(minion: Minion, title: str) -> list[int]:
    return [pid for pid in minion.host.pids() if title in process_title(pid)]


def diary(minion: Minion, pid: int | None = None) -> list[str]:
    """The entries of one process, or the whole lines of all."""
    lines = Path(minion.root / "diary").read_text().splitlines()
    if pid is None:
        return lines
    return [line.partition(" ")[2] for line in lines if line.startswith(f"{pid} ")]


def refresh_pillar(master: Master, minion: Minion, pillar: Any) -> None:
    master.set_pillar(pillar)
    assert master.job(minion, "saltutil.refresh_pillar", wait=True)["success"]
