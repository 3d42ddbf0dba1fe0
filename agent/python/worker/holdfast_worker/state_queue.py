"""Salt's queue of state runs: queue=True parks a job in a file, to be run again under its jid."""

from __future__ import annotations

import contextlib
import logging
import os
import time
import uuid
from typing import Any

import salt.payload
import salt.utils.atomicfile
import salt.utils.minion
import salt.utils.state
from salt.exceptions import SaltDeserializationError

from holdfast_worker.minion import WorkerMinion
from holdfast_worker.results import Origin

log = logging.getLogger(__name__)

_ORIGIN = "__holdfast_origin"
# Salt holds the lock only to list a directory. One this old was left by a killed job.
_STALE_LOCK_SECONDS = 60


def watch_for_parking(minion: WorkerMinion, load: dict[str, Any], origin: Origin) -> None:
    """In a job's process: if Salt parks the job, keep who asked for it, and tell the daemon.

    Salt's file holds only part of the load. It is completed just before it enters the queue, so
    that no server ever reads it without.
    """
    if not minion.state_queue_dir or not str(load["fun"]).startswith("state."):
        return
    _break_stale_lock(minion)
    rename = salt.utils.atomicfile.atomic_rename
    whole = salt.payload.dumps({**load, _ORIGIN: {"key": origin.key, "master": origin.master}})

    def complete_and_rename(source: str, destination: str) -> None:
        directory, name = os.path.split(destination)
        parking = directory == minion.state_queue_dir and name.endswith(f"_{load['jid']}.p")
        if not parking:
            rename(source, destination)
            return
        with open(source, "wb") as file:
            os.fchmod(file.fileno(), 0o600)
            file.write(whole)
            file.flush()
            os.fsync(file.fileno())
        rename(source, destination)
        minion.results.report_state("parked")

    salt.utils.atomicfile.atomic_rename = complete_and_rename


def _break_stale_lock(minion: WorkerMinion) -> None:
    path = salt.utils.state.queue_lock_path(minion.opts)
    with contextlib.suppress(OSError):
        if time.time() - os.stat(path).st_mtime > _STALE_LOCK_SECONDS:
            os.unlink(path)


def waiting(minion: WorkerMinion) -> list[str]:
    """The files of the parked jobs, named queued_<time>_<jid>.p, the lowest jid first.

    None counts until there is a pillar to run it with.
    """
    if not minion.state_queue_dir or not minion.has_pillar:
        return []
    try:
        names = os.listdir(minion.state_queue_dir)
    except OSError:
        return []
    names = [name for name in names if name.startswith("queued_") and name.endswith(".p")]
    names.sort(key=lambda name: name.split("_", 2)[-1])
    return [os.path.join(minion.state_queue_dir, name) for name in names]


def next_parked(minion: WorkerMinion) -> tuple[dict[str, Any], Origin, str] | None:
    """The next job and its file, if no state runs.

    A master's job keeps its file until it has leave. Any other's goes now, lest it run twice.
    """
    paths = waiting(minion)
    if not paths or _must_wait(minion, paths[0]):
        return None
    try:
        with open(paths[0], "rb") as file:
            load = salt.payload.loads(file.read())
        origin = Origin(**load.pop(_ORIGIN, {}), attempt=uuid.uuid4().hex)
        if not origin.key:
            os.unlink(paths[0])
    except (OSError, SaltDeserializationError, AttributeError, TypeError) as error:
        log.error("Cannot resume the queued job in %s: %s", paths[0], error)
        if not isinstance(error, OSError):
            with contextlib.suppress(OSError):
                os.unlink(paths[0])
        return None
    return load, origin, paths[0]


def _must_wait(minion: WorkerMinion, path: str) -> bool:
    """Not for a later run with a number for `queue`, which waits for this one in its own process.

    Salt marks that by a file of its jid in the queue.
    """
    directory, name = os.path.split(path)
    parked = name.split("_", 2)[-1].removesuffix(".p")
    running = salt.utils.minion.running(minion.opts)
    jids = (str(job.get("jid")) for job in running if str(job.get("fun")).startswith("state."))
    return any(jid <= parked or not os.path.exists(os.path.join(directory, jid)) for jid in jids)
