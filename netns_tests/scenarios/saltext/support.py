"""Masters with the extension, a PostgreSQL machine, and what scenarios ask of them."""

import json
import os
import shutil
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from netns_tests.harness import REPOSITORY, Lab, Master, Minion, wait_until
from netns_tests.harness.isolation import run_directory

QUIET = {"log_level": "warning", "loop_interval": 60}  # for a master that is being measured
_POSTGRES_PORT = 5432


def extension_path() -> list[Path]:
    """The sources, and the entry points that installing them would add. Salt stays untouched."""
    metadata = run_directory() / f"extension-{os.getpid()}/saltext_holdfast-0.dist-info"
    if not metadata.exists():
        metadata.mkdir(parents=True)
        (metadata / "METADATA").write_text("Name: saltext.holdfast\nVersion: 0\n")
        (metadata / "entry_points.txt").write_text(
            "[salt.loader]\nholdfast = saltext.holdfast.loader\n"
            "wait_for = saltext.holdfast.loader:add_wait_for\n"
        )
    return [REPOSITORY / "saltext/src", metadata.parent]


def extended_master(
    lab: Lab,
    name: str = "master",
    *,
    delivery: Mapping[str, Any] | None = None,
    holdfast: Mapping[str, Any] | None = None,
    config: Mapping[str, Any] | None = None,
    **options: Any,
) -> Master:
    """`holdfast` is that section of its config, and `delivery` a part of it. See Lab.master()."""
    section = {**(holdfast or {}), **({"delivery": dict(delivery)} if delivery else {})}
    whole = {"master_job_cache": "holdfast", "engines": ["holdfast"], "holdfast": section}
    options.setdefault("pythonpath", extension_path())
    master = lab.master(name, config={**whole, **(config or {})}, **options)
    if options.get("start", True):
        wait_for_engine(master)
    return master


def state_dir(master: Master) -> Path:
    return master.root / "var/lib/holdfast-master"


def wait_for_engine(master: Master) -> None:
    """Until the listener is on the bus: only then is a minion's hello sure to be heard."""

    def is_listening() -> bool:
        before = master.runner("holdfast.status")["journal"]["events"]
        return bool(master.runner("holdfast.status")["journal"]["events"] > before)

    wait_until(is_listening, "the journal to take the runner's own events")


def extension_pids(master: Master) -> list[int]:
    processes = master.runner("holdfast.status")["processes"]
    return [process["pid"] for process in processes.values()]


def start_agent(master: Master, agent: Minion, *wrapper: str) -> Minion:
    mark = master.events.mark()
    agent.start(*wrapper)
    master.events.wait(f"holdfast/minion/{agent}/hello", mark)
    master.wait_start(agent, mark)
    return agent


def connected_agent(lab: Lab, master: Master, name: str, **options: Any) -> Minion:
    options.setdefault("masters", [master])
    return start_agent(master, lab.minion(name, start=False, **options))


def departed_agent(lab: Lab, master: Master, name: str, **options: Any) -> Minion:
    """One that has been here and gone. An agent refuses jobs from before its first start."""
    agent = connected_agent(lab, master, name, **options)
    agent.stop()
    return agent


def reboot(master: Master, agent: Minion) -> None:
    """Cut the power, and come back with a new boot id."""
    agent.host.kill_all()
    boot_id = agent.host.directory / "boot_id"
    boot_id.write_text(Path("/proc/sys/kernel/random/uuid").read_text())
    agent.host.run("mount", "--bind", boot_id, "/proc/sys/kernel/random/boot_id")
    start_agent(master, agent)


def delivery_states(master: Master, jid: str) -> dict[str, str]:
    answer = master.runner("holdfast.pending", jid=jid)
    minions = answer.get("jobs", {}).get(jid, {"minions": {}})["minions"]
    return {minion: entry["state"] for minion, entry in minions.items()}


def wait_states(master: Master, jid: str, wanted: Mapping[str, str]) -> None:
    wait_until(lambda: delivery_states(master, jid) == wanted, f"job {jid} to be {wanted}")


def note_run(master: Master, agent: Minion, word: str, before: str = "true", **options: Any) -> str:
    """Publish a job that leaves a word in the agent's diary each time that it runs."""
    return master.publish(
        agent, "cmd.run", f"{before}; echo {word} >> {agent.root}/diary; echo {word}", **options
    )


def diary(agent: Minion) -> list[str]:
    path = agent.root / "diary"
    return path.read_text().split() if path.exists() else []


def json_lines(path: Path) -> list[Any]:
    text = path.read_text() if path.exists() else ""
    return [json.loads(line) for line in text.split("\n")[:-1]]


class Postgres:
    """Debian's server on a machine of its own, with the user and database `salt`."""

    password = "database-s3cret"

    def __init__(self, lab: Lab) -> None:
        versions = sorted(Path("/usr/lib/postgresql").glob("*/bin"))
        if not versions:
            raise FileNotFoundError("PostgreSQL is missing: ./dev test installs it")
        self.host = lab.host("postgres")
        self.url = f"postgresql://salt:{self.password}@{self.host.address}/salt"
        self._programs = versions[-1]
        self._data = self.host.directory / "data"
        self._data.mkdir()
        shutil.chown(self._data, "postgres")
        self._run("initdb", "--no-sync", "--auth=trust", "--encoding=UTF8", "-U", "salt")
        with (self._data / "pg_hba.conf").open("a") as rules:
            rules.write("host all all all scram-sha-256\n")
        self.start()
        self._run("createdb", "-U", "salt", "salt")
        self.query(f"ALTER USER salt PASSWORD '{self.password}'")

    def start(self) -> None:
        options = f"-k {self._data} -c listen_addresses=* -c fsync=off"
        self._run("pg_ctl", "start", "-l", str(self._data / "log"), "-o", options)

    def stop(self) -> None:
        self._run("pg_ctl", "stop", "-m", "fast")

    def answers(self, machine: Master | Minion) -> bool:
        return machine.host.knock(self.host.address, _POSTGRES_PORT) == "open"

    def query(self, sql: str) -> list[str]:
        return self._run("psql", "-U", "salt", "-Atc", sql).splitlines()

    def _run(self, program: str, *arguments: str) -> str:
        as_postgres = ("setpriv", "--reuid=postgres", "--regid=postgres", "--clear-groups")
        place = {"PGDATA": str(self._data), "PGHOST": str(self._data)}
        return self.host.run(*as_postgres, self._programs / program, *arguments, env=place).stdout
