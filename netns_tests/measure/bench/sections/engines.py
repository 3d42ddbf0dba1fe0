"""Memory with two engines and a beacon."""

import time
from collections.abc import Iterator

from netns_tests.harness import Lab, wait_until
from netns_tests.harness.process import process_title
from netns_tests.measure.bench import SALT, Row, memory_mib, progress, quiet_master, quiet_minion

CONFIG = {
    "engines": [{"test": {}}, {"script": {"cmd": "sleep 100000"}}],
    "beacons": {"load": [{"averages": {span: [1000, 2000] for span in ("1m", "5m", "15m")}}]},
}


def measure(repeats: int) -> Iterator[Row]:
    progress("two engines and a beacon")
    with Lab() as lab:
        master = quiet_master(lab)
        ours = quiet_minion(lab, "ours", config=CONFIG)
        theirs = quiet_minion(lab, "theirs", config=CONFIG, kind="salt")
        for minion in (ours, theirs):
            master.wait_start(minion)
            master.events.wait(f"salt/beacon/{minion}/load/", count=5)
            titles = [process_title(pid) for pid in minion.host.pids()]
            assert "sleep 100000" in titles, f"the script engine of {minion} does not run: {titles}"
        assert [row["state"] for row in ours.status()["engines"]] == ["running"] * 2
        wait_until(
            lambda: ours.status()["workers"][0]["pid"] is None, "the start-up refresh to end"
        )
        samples = []
        for _ in range(repeats):
            time.sleep(1)
            samples.append((memory_mib(ours.host), memory_mib(theirs.host)))
        our_samples, their_samples = zip(*samples, strict=True)
        name = "memory with two engines and a beacon (PSS)"
        yield Row(name, "MiB", our_samples, {SALT: their_samples}, max_ratio=1.25)
