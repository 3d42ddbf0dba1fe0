"""Shared by the scenarios of the Python worker."""

import json
from pathlib import Path
from typing import Any

from netns_tests.harness import DEADLINE, Lab, Master, Minion, salt_program, wait_until


def started_minion(lab: Lab, master: Master, **options: Any) -> Minion:
    """A minion with the master's release of Salt, once it has its pillar."""
    mark = master.events.mark()
    options.setdefault("masters", [master])
    minion = lab.minion(release=master.release, **options)
    master.wait_start(minion, since=mark)
    return minion


def private_salt(minion: Minion) -> Path:
    """Let this machine alone change its installation of Salt. Gives the package's directory."""
    environment = salt_program("python", minion.release).parents[1]
    package = next(environment.glob("lib/*/site-packages/salt"))
    layers = {name: minion.host.directory / name for name in ("upperdir", "workdir")}
    for directory in layers.values():
        directory.mkdir()
    options = ",".join(f"{name}={path}" for name, path in {"lowerdir": package, **layers}.items())
    minion.host.run("mount", "-t", "overlay", "overlay", "-o", options, package)
    return package


def worker_status(minion: Minion) -> Any:
    workers = minion.status().get("workers", [])
    return workers[0] if workers else {}


def wait_no_python(minion: Minion) -> None:
    wait_until(lambda: minion.host.pids() == [minion.pid], "every Python process to leave")


def unmasked(master: Master, minion: Minion, key: str) -> Any:
    """A value of the pillar in memory. pillar.get gives asterisks on 3008."""
    template = f"{{{{ pillar.get('{key}') | json }}}}"
    text = master.call(minion, "file.apply_template_on_contents", template, "jinja", {}, {}, "base")
    return json.loads(text)


def refresh_pillar(master: Master, minion: Minion) -> None:
    assert master.call(minion, "saltutil.refresh_pillar", wait=True, timeout=DEADLINE) is True
    # It returns True also when it has waited in vain.
    assert minion.log.lines("refresh did not complete") == []


def assert_succeeded(states: Any, count: int | None = None) -> None:
    assert isinstance(states, dict), states
    assert [state for state in states.values() if state["result"] is not True] == []
    assert len(states) == count if count else states


class Gate:
    """Holds a state run at a known point until it is opened."""

    def __init__(self, minion: Minion, name: str = "gate") -> None:
        self._reached = minion.root / f"{name}.reached"
        self._open = minion.root / f"{name}.open"
        self.command = f"echo x >> {self._reached}; until [ -e {self._open} ]; do sleep 0.1; done"

    def wait_reached(self) -> None:
        wait_until(self._reached.exists, "the state run to reach the gate")

    def open(self) -> None:
        self._open.touch()

    def times_reached(self) -> int:
        return len(self._reached.read_text().split())


def gated_files(minion: Minion, gate: Gate) -> dict[str, str]:
    """gated.sls, which fetches a file into the minion's root only after the gate."""
    return {
        "late.txt": "fetched late\n",
        "gated.sls": f"""
gate:
  cmd.run:
    - name: {gate.command}
{minion.root}/late.txt:
  file.managed:
    - source: salt://late.txt
""",
    }
