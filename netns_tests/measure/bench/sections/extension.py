"""The master extension: offline delivery, and its cost to a master, also with a huge backlog."""

import contextlib
import sqlite3
import time
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime

from netns_tests.harness import Lab, Master, Minion, key_pair, wait_until
from netns_tests.measure.bench import Row, cpu_seconds, progress, quiet_master
from netns_tests.scenarios.saltext.support import QUIET, connected_agent, extended_master, state_dir

STOCK = "master without it"
AGENTS = 5
JOBS_A_SAMPLE = 60
FLEET = [f"absent{number:05}" for number in range(10_000)]
BACKLOG_JOBS = 100
SETTLE_SECONDS = 0.2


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
    _job_cost(side)  # every worker loads its modules
    return side


def _rows(ours: Side, theirs: Side, repeats: int, suffix: str) -> Iterator[Row]:
    progress(f"jobs to {AGENTS} minions{suffix}")
    pairs = [(_job_cost(ours), _job_cost(theirs)) for _ in range(repeats)]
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


def _job_cost(side: Side) -> tuple[float, ...]:
    """Every job is one that may wait, so each publish and each return is recorded."""
    master = side.master
    before = (0.0, _workers_cpu(master), cpu_seconds(master.host))
    seconds = 0.0
    for _ in range(JOBS_A_SAMPLE):
        mark, began = master.events.mark(), time.monotonic()
        jid = master.publish("web*", "test.echo", "hello")
        seconds += master.events.wait(f"salt/job/{jid}/ret/*", mark, count=AGENTS).time - began
    time.sleep(SETTLE_SECONDS)
    after = (seconds, _workers_cpu(master), cpu_seconds(master.host))
    return tuple((b - a) / JOBS_A_SAMPLE * 1000 for a, b in zip(before, after, strict=True))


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
    for _ in range(repeats):
        jid = master.publish("absent*", "test.echo", "one day")
        # The master fires one of these just before it calls the job cache, and one just after.
        before, after = (master.events.wait(f"salt/job/{jid}/{tag}") for tag in ("new", "publish"))
        stamps = [datetime.fromisoformat(event.data["_stamp"]) for event in (before, after)]
        recording.append((stamps[1] - stamps[0]).total_seconds() * 1000)
        wait_until(lambda: "jobs" in master.runner("holdfast.pending", minion="none"))
        spreading.append((time.monotonic() - after.time) * 1000)
    note = "includes the real job cache"
    yield Row(f"recording a publish to 10,000{suffix}", "ms", recording, limit=100, note=note)
    yield Row(f"then, off that path, a row for each minion{suffix}", "ms", spreading)


def _copy_last_job(master: Master, copies: int) -> None:
    """Salt takes about a second to match 10,000 keys, so most of the backlog is copied rows."""
    path = state_dir(master) / "deliveries.db"
    with contextlib.closing(sqlite3.connect(path, timeout=60)) as db:
        db.execute("PRAGMA cache_size = -200000")
        (job,) = db.execute("SELECT id FROM holdfast_jobs ORDER BY published DESC").fetchone()
        for copy in range(1, copies + 1):
            db.execute(
                "INSERT INTO holdfast_jobs SELECT ?1, ?1, fun, publisher, published, deadline,"
                " size, sealed FROM holdfast_jobs WHERE id = ?2",
                (copy, job),
            )
            db.execute(
                "INSERT INTO holdfast_deliveries SELECT ?1, minion, place + ?1, fingerprint, mac,"
                " state, updated, detail, attempts, sent_at FROM holdfast_deliveries"
                " WHERE job = ?2",
                (copy, job),
            )
        db.commit()
