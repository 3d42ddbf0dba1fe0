"""Leaves a job's outcome in a file for the daemon, so that it outlives both of them."""

from __future__ import annotations

import contextlib
import dataclasses
import logging
import os
import uuid
from collections.abc import Callable
from typing import Any

import salt.payload

from holdfast_worker.channel import Daemon
from holdfast_worker.disk import sync_directory
from holdfast_worker.protocol import UnstoredResult

log = logging.getLogger(__name__)

FORMAT_VERSION = 1


@dataclasses.dataclass(frozen=True)
class Origin:
    """Who asked for a job. Scheduled jobs and startup states are in no ledger, so have no key."""

    key: str | None = None
    master: str | None = None
    attempt: str = ""  # this process, as the daemon knows it


class Results:
    def __init__(self, directory: str, daemon: Daemon, minion_id: str) -> None:
        self._minion_id = minion_id
        self._directory = directory
        self._daemon = daemon
        self.origin = Origin()
        self.reported = False
        self.while_storing: Callable[[], contextlib.AbstractContextManager[None]] = (
            contextlib.nullcontext
        )
        # Why a return stands in for the job's own: see docs/reference/files.md.
        self.reason: str | None = None

    def deliver(self, load: dict[str, Any]) -> None:
        # A resource's result shares its jid with the minion's, but is not what the ledger awaits.
        own = "resource_id" not in load
        reason = {"reason": self.reason} if self.reason else {}
        self._store({"job": self.origin.key if own else None, **reason, "load": load})
        self.reported = self.reported or own

    def fail(self, published: dict[str, Any], problem: str) -> None:
        """Have the daemon return a failure for a job, or for a resource's part in one."""
        own = "resource_target" not in published
        if not own:
            published = {**published, "resource_id": published["resource_target"]["id"]}
        job = self.origin.key if own else None
        self._store({"job": job, "state": "failed", "problem": problem, "published": published})
        self.reported = self.reported or own

    def report_state(self, state: str) -> None:
        """Say that the process ends with no result, yet is not lost (docs/reference/files.md)."""
        if self.origin.key:
            self._store({"job": self.origin.key, "state": state})
        self.reported = True

    def _store(self, fields: dict[str, Any]) -> None:
        uid = uuid.uuid4().hex
        origin = {"master": self.origin.master, "attempt": self.origin.attempt}
        content = {"version": FORMAT_VERSION, **origin, "minion": self._minion_id, **fields}
        with self.while_storing():
            try:
                self._write(uid, salt.payload.dumps(content, use_bin_type=True))
            except OSError as error:
                log.warning("Cannot store a result in %s: %s", self._directory, error)
                self._daemon.hand_over("result", UnstoredResult(uid, content))

    def _write(self, uid: str, data: bytes) -> None:
        stem = os.path.join(self._directory, uid)
        try:
            fd = os.open(f"{stem}.tmp", os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600)
            with open(fd, "wb") as file:
                file.write(data)
                file.flush()
                os.fsync(fd)
            os.rename(f"{stem}.tmp", f"{stem}.result")
        except OSError:
            with contextlib.suppress(OSError):
                os.unlink(f"{stem}.tmp")
            raise
        sync_directory(self._directory)
