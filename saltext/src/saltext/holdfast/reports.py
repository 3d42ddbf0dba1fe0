"""What the runners show. No report holds a job's arguments or an engine's option values."""

import contextlib
import time
from typing import Any

import psutil

from . import liveness
from .delivery import intake, outcomes
from .engines import supervisor
from .errors import StoreError
from .extension import Extension
from .fleet import view
from .store import runs, states
from .store.deliveries import Filter
from .store.processes import RETURNER, SERVICE, Status
from .times import utc

_PARKED_SHOWN = 100
_STUCK_SECONDS = 10


def describe_process(status: Status | None, with_usage: bool = False) -> dict[str, Any]:
    if status is None or (status.process and not liveness.is_alive(status.process)):
        return {"state": "stopped"}
    pid = liveness.pid_of(status.process) if status.process else None
    found: dict[str, Any] = {
        "state": status.state,
        "pid": pid,
        "since": utc(status.since),
        "restarts": status.restarts,
        "last_exit": status.error,
    }
    if pid and with_usage:
        with contextlib.suppress(psutil.Error):
            process = psutil.Process(pid)
            found["memory_bytes"] = process.memory_info().rss
            found["cpu_seconds"] = round(sum(process.cpu_times()[:2]), 2)
    return found


def status(ext: Extension) -> dict[str, Any]:
    now = time.time()
    ext.check_stores()
    problems = [*ext.master.problems(), *ext.incidents.problems()]
    if ext.location_problem:
        problems.append(ext.location_problem)
    overflow = ext.overflow.names()
    if overflow and now - ext.overflow.time_of(overflow[0]) > _STUCK_SECONDS:
        problems.append(
            f"{ext.records.db.label} is not taking records: {len(overflow)} wait for it"
        )
    uncached = ext.results.count()
    if uncached and (refusal := ext.results.error()):
        problems.append(f"the job cache is not taking results, and {uncached} wait: {refusal}")
    if not supervisor.is_running(ext):
        problems.append("the holdfast engine is not running: is it under 'engines'?")
    services = {
        name: describe_process(found) for name, found in ext.processes.statuses(SERVICE).items()
    }
    problems += [f"the {n} is not running" for n, s in services.items() if s["state"] != "running"]
    delivery: dict[str, Any] = {
        "database": "postgresql" if ext.settings.database else "sqlite",
        "intake": ext.records.intake_size() + len(overflow),
    }
    try:
        ext.deliveries.check_key()
        delivery.update(ext.deliveries.summary(now), reachable=True)
    except StoreError as error:
        delivery["reachable"] = False
        problems.append(str(error))
    minions = {}
    try:
        minions = view.summary(ext) if delivery["reachable"] else {}
    except StoreError as error:
        problems.append(str(error))
    queues = returners(ext)
    problems += [f"returner {name}: {q['error']}" for name, q in queues.items() if q["error"]]
    return {
        "problems": problems,
        "warnings": ext.master.warnings(),
        "minions": minions,
        "delivery": delivery,
        "job_cache": {"uncached": uncached},
        "returners": queues,
        "journal": ext.journal.summary(),
        "orchestrations": len(ext.runs.in_state(runs.RUNNING)),
        "processes": services,
        "faults": ext.faults.summary(),
    }


def returners(ext: Extension, with_parked: bool = False) -> dict[str, Any]:
    now, configured = time.time(), ext.settings.destinations
    statuses = ext.processes.statuses(RETURNER)
    found = {}
    for name in sorted({*configured, *ext.returns.names()}):
        found[name] = {
            "returner": configured[name].returner if name in configured else None,
            "process": describe_process(statuses.get(name))["state"],
            **ext.returns.summary(name, now),
        }
        if with_parked:
            found[name]["parked_returns"] = ext.returns.parked(name, _PARKED_SHOWN)
    return found


def pending(ext: Extension, which: Filter, limit: int) -> dict[str, Any]:
    """Open deliveries by jid and minion. For one jid, the settled ones too."""
    intake.catch_up(ext)
    wanted = () if which.jid else (states.HELD, states.WAITING, states.ACKNOWLEDGED)
    deliveries = ext.deliveries.find(which, wanted, limit + 1)
    jobs: dict[str, Any] = {}
    shown = deliveries[:limit]
    for delivery, outcome in zip(shown, outcomes.of(ext, shown), strict=True):
        job = jobs.setdefault(
            delivery.jid,
            {
                "fun": delivery.fun,
                "user": delivery.user,
                "published": utc(delivery.published),
                "deadline": utc(delivery.deadline),
                "minions": {},
            },
        )
        extras = {
            "detail": outcome.detail,
            "retcode": outcome.retcode,
            "replaced_by": outcome.replaced_by,
        }
        job["minions"][delivery.minion] = {
            "state": outcome.state,
            "attempts": delivery.attempts,
            "outcome": outcome.outcome,
            "time": utc(outcome.time),
        } | {key: value for key, value in extras.items() if value is not None}
    found = {"jobs": jobs, "truncated": len(deliveries) > limit}
    reason = ext.incidents.dropped(which.jid) if which.jid else None
    return found | ({"dropped": reason} if reason else {})
