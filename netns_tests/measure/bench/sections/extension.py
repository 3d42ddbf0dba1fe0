"""The master extension: offline delivery, and its cost to a master, also with a huge backlog."""

import contextlib
import sqlite3
import statistics
import time
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime

from netns_tests.harness import Lab, Master, Minion, key_pair, wait_until
from netns_tests.measure.bench import Row, cpu_seconds, progress, quiet_master
from netns_tests.scenarios.saltext.support import QUIET, connected_agent, extended_master, state_dir

STOCK = "master without it"
AGENTS = 5
JOBS_A_SAMPLE = 150
WARM_UP_JOBS = 40
FLEET = [f"absent{number:05}" for number in range(10_000)]
BACKLOG_JOBS = 100
SETTLE_SECONDS = 0.2
PAUSE_SECONDS = 0.005  # Salt caches a return after its event, which must not slow the other master
INTAKE_SECONDS = 1.2  # until the last job has been taken in


@dataclass
class Side:
    master: Master
    agents: list[Minion]


def measure(repeats: int) -> Iterator[Row]:
    with Lab() as our_lab, Lab() as their_lab:
        delivery = {"functions": ["test.echo"]}
        ours = _side(our_lab, extended_master(our_lab, delivery=delivery, config=QUIET))
        theirs = _side(their_lab, quiet_master(their_lab))
        yield from _rows(ours, theirs, repeats, "")
        progress(f"queueing {BACKLOG_JOBS * len(FLEET):,} deliveries")
        yield from _queue_backlog(ours.master, repeats)
        yield from _rows(ours, theirs, repeats, ", backlog of a million")


def _side(lab: Lab, master: Master) -> Side:
    side = Side(master, [connected_agent(lab, master, f"web{n}") for n in range(AGENTS)])
    for _ in range(WARM_UP_JOBS):  # every worker loads its modules
        _job_seconds(master)
    return side


def _rows(ours: Side, theirs: Side, repeats: int, suffix: str) -> Iterator[Row]:
    progress(f"jobs to {AGENTS} minions{suffix}")
    pairs = [_job_costs(ours.master, theirs.master) for _ in range(repeats)]
    for column, (name, max_ratio) in enumerate(
        [
            ("publish to last return", 1.1),
            ("workers' CPU per job", 1.1),
            ("master's CPU per job", None),
        ]
    ):
        our_samples, their_samples = ([pair[i][column] for pair in pairs] for i in (0, 1))
        yield Row(name + suffix, "ms", our_samples, {STOCK: their_samples}, max_ratio)
    starts = [_waiting_job_start(ours) for _ in range(repeats)]
    yield Row(f"agent start to waiting job's start{suffix}", "ms", starts, limit=1000)


def _workers_cpu(master: Master) -> float:
    # The process's CPU clock, as clock_getcpuclockid() makes it.
    return sum(time.clock_gettime(~pid << 3 | 2) for pid in master.pids("workers"))


def _job_seconds(master: Master) -> float:
    """Every job is one that may wait, so each publish and each return is recorded and synced."""
    mark, began = master.events.mark(), time.monotonic()
    jid = master.publish("web*", "test.echo", "hello")
    return master.events.wait(f"salt/job/{jid}/ret/*", mark, count=AGENTS).time - began


def _job_costs(*masters: Master) -> list[tuple[float, ...]]:
    """For each master, in ms a job: the median time, its workers' CPU, and all its CPU.

    They take turns job by job, so that whatever else the machine does falls on both alike.
    """
    before = [(_workers_cpu(master), cpu_seconds(master.host)) for master in masters]
    times: list[list[float]] = [[] for _ in masters]
    for turn in range(JOBS_A_SAMPLE):
        for index, master in list(enumerate(masters))[:: 1 if turn % 2 else -1]:
            times[index].append(_job_seconds(master))
            time.sleep(PAUSE_SECONDS)
    time.sleep(INTAKE_SECONDS)
    return [
        (
            statistics.median(seconds) * 1000,
            (_workers_cpu(master) - workers) / JOBS_A_SAMPLE * 1000,
            (cpu_seconds(master.host) - whole) / JOBS_A_SAMPLE * 1000,
        )
        for master, seconds, (workers, whole) in zip(masters, times, before, strict=True)
    ]


def _waiting_job_start(side: Side) -> float:
    master, agent = side.master, side.agents[0]
    agent.stop()
    jid = master.publish(agent, "test.echo", "late")
    time.sleep(SETTLE_SECONDS)
    began = time.monotonic()
    agent.start()
    # Its return, which is an upper bound on its start.
    return (master.events.wait(f"salt/job/{jid}/ret/*").time - began) * 1000


def _queue_backlog(master: Master, repeats: int) -> Iterator[Row]:
    keys = [master.pki_dir / "minions" / name for name in FLEET]
    public = key_pair("spare").public
    for path in keys:
        path.write_text(public)
    yield from _wide_publishes(master, repeats, "")
    _copy_last_job(master, BACKLOG_JOBS - repeats)
    waiting = master.runner("holdfast.status")["delivery"]["waiting"]
    assert waiting >= BACKLOG_JOBS * len(FLEET), waiting
    yield from _wide_publishes(master, repeats, ", backlog of a million")
    # Salt lists the keys for every job, which would drown the extension's share in what follows.
    for path in keys:
        path.unlink()


def _wide_publishes(master: Master, repeats: int, suffix: str) -> Iterator[Row]:
    recording, spreading = [], []
    for number in range(repeats):
        jid = master.publish("absent*", "test.echo", f"job {number}{suffix}")  # replacing none
        # The master fires one of these just before it calls the job cache, and one just after.
        before, after = (master.events.wait(f"salt/job/{jid}/{tag}") for tag in ("new", "publish"))
        stamps = [datetime.fromisoformat(event.data["_stamp"]) for event in (before, after)]
        recording.append((stamps[1] - stamps[0]).total_seconds() * 1000)
        wait_until(lambda: "jobs" in master.runner("holdfast.pending", minion="none"))
        spreading.append((time.monotonic() - after.time) * 1000)
    note = "includes the real job cache"
    yield Row(f"recording a publish to 10,000{suffix}", "ms", recording, limit=100, note=note)
    yield Row(f"then, off that path, a row for each minion{suffix}", "ms", spreading)


def _copying(db: sqlite3.Connection, table: str, job_column: str, **changed: str) -> str:
    """A statement that copies the rows of job ?2 as those of job ?1."""
    changed[job_column] = "?1"
    names = [name for _, name, *_ in db.execute(f"PRAGMA table_info({table})")]
    assert set(changed) <= set(names), names
    values = ", ".join(changed.get(name, name) for name in names)
    return f"INSERT INTO {table} SELECT {values} FROM {table} WHERE {job_column} = ?2"


def _copy_last_job(master: Master, copies: int) -> None:
    """Salt takes about a second to match 10,000 keys, so most of the backlog is copied rows."""
    path = state_dir(master) / "deliveries.db"
    with contextlib.closing(sqlite3.connect(path, timeout=60)) as db:
        db.execute("PRAGMA cache_size = -200000")
        (job,) = db.execute("SELECT id FROM holdfast_jobs ORDER BY published DESC").fetchone()
        jobs = _copying(db, "holdfast_jobs", "id", jid="?1")
        deliveries = _copying(db, "holdfast_deliveries", "job", place="place - ?1")
        for copy in range(1, copies + 1):
            db.execute(jobs, (copy, job))
            db.execute(deliveries, (copy, job))
        db.commit()
