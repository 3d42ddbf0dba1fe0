"""The server: forks jobs, runs the schedule, refreshes grains and pillar, and leaves when idle."""

from __future__ import annotations

import logging
import multiprocessing
import select
import socket
import time
from typing import Any, cast

from salt.exceptions import SaltException

from holdfast_worker import (
    compat,
    events,
    jobs,
    pillar,
    progress,
    protocol,
    settings,
    snapshot,
    state_queue,
    timetable,
)
from holdfast_worker.link import DaemonGoneError, Link
from holdfast_worker.minion import WorkerMinion, build
from holdfast_worker.protocol import Done, Start
from holdfast_worker.results import Origin

log = logging.getLogger(__name__)

_NO_REQUEST = -1
_TICK_SECONDS = 1.0
# At the daemon's start, how long the schedule waits for a master's pillar before it runs without.
_FIRST_MASTER_SECONDS = 10.0
# The daemon wakes a server less than this long before it is due, so one that leaves rests a while.
_SHORTEST_REST_SECONDS = 20.0
# The daemon holds jobs back during a refresh, and records each on disk before it passes it on.
_AFTER_PILLAR_SECONDS = 3.0


class Server:
    def __init__(self, link: Link, minion: WorkerMinion) -> None:
        self._link = link
        self.minion: WorkerMinion = minion
        self.timetable: timetable.Timetable = timetable.Timetable(minion)
        self._request_id = _NO_REQUEST
        self._pillar_request: socket.socket | None = None
        self._awaiting_this_pillar: list[int] = []
        self._awaiting_next_pillar: list[int] = []
        self._clean_pillar_cache = False
        self._reported_timetable: protocol.Timetable | None = None
        self._why_no_pillar = "no master has been asked"
        self._resumed_pid = 0
        self._grains_are_new = not minion.from_snapshot
        self._next_tick = time.monotonic()
        self._stay_until = 0.0
        self._leaving = False
        self._master_expected_until = 0.0
        if minion.start.masters and not minion.start.snapshot and not minion.start.master:
            self._master_expected_until = time.monotonic() + _FIRST_MASTER_SECONDS

    def run(self) -> None:
        if not self.minion.from_snapshot:
            self._begin_afresh()
        self._link.send(protocol.Alive())
        while not self._leaving:
            self._wait_and_serve()
            if time.monotonic() >= self._next_tick and not self._leaving:
                self._tick()
        self._report_timetable()
        self._link.send(protocol.Leaving(outdated=self._salt_has_changed()))
        self._link.wait_for_close()

    def _begin_afresh(self) -> None:
        self._send_snapshot()
        # The daemon asks for a refresh when a master connects and after a reload.
        upgraded = self.minion.has_pillar and not self.minion.start.reload
        if upgraded or not pillar.is_remote(self.minion.opts):
            self.want_pillar(clean_cache=False)
            self._fetch_pillar()

    def _awaits_first_pillar(self) -> bool:
        return self._pillar_request is not None and not self.minion.has_pillar

    def _wait_and_serve(self) -> None:
        poll = select.poll()
        # A blackout is in pillar, so requests wait for the first. A hang-up is reported anyway.
        poll.register(self._link.fileno(), 0 if self._awaits_first_pillar() else select.POLLIN)
        if self._pillar_request:
            poll.register(self._pillar_request, select.POLLIN)
        with self._link.pulse.resting():
            ready = dict(poll.poll(max(self._next_tick - time.monotonic(), 0) * 1000))
        if self._pillar_request and self._pillar_request.fileno() in ready:
            self._receive_pillar(self._pillar_request)
        elif self._link.fileno() in ready:
            self._serve(cast("protocol.Numbered", self._link.receive()))

    def _salt_has_changed(self) -> bool:
        """Modules that load from now on would not fit those already imported."""
        return compat.installation_stamp() != self.minion.installation

    def _serve(self, numbered: protocol.Numbered) -> None:
        if self._salt_has_changed():
            self._leaving = True
            return
        self._request_id = numbered.id
        done = Done(numbered.id)
        try:
            self._carry_out(numbered.request, done, connected=numbered.connected)
        except DaemonGoneError:
            raise
        except Exception as error:
            log.exception("Cannot serve a %s request", type(numbered.request).__name__)
            done.error = f"{type(error).__name__}: {error}"
        if numbered.id not in self._awaiting_next_pillar:
            self._link.send(done)
        elif numbered.connected or not pillar.is_remote(self.minion.opts):
            self._fetch_pillar()
        else:
            self._awaiting_next_pillar.remove(numbered.id)
            self._send_snapshot()
            self._link.send(Done(numbered.id, pillar="postponed"))

    def _carry_out(self, request: protocol.Request, done: Done, *, connected: bool) -> None:
        """A Wake needs nothing: the next tick finds the job that was parked."""
        if isinstance(request, (protocol.Run, protocol.Match, protocol.Event)):
            self._stay_until = time.monotonic() + self.minion.start.idle_seconds
        if isinstance(request, protocol.Run):
            self._run_job(request, done)
        elif isinstance(request, protocol.Match):
            done.matched = bool(self.minion.resources.is_targeted(request.load))
        elif isinstance(request, protocol.Event):
            self._handle_event(request, connected=connected)
        elif isinstance(request, protocol.Refresh):
            self._refresh(request.master)
        elif isinstance(request, protocol.NewPillar):
            self._adopt_pillar(pillar.in_force(self.minion))
            self._send_snapshot()
        elif isinstance(request, protocol.NewAddress):
            settings.set_master(self.minion.opts, request.master)
        elif isinstance(request, protocol.RunStartupStates):
            self._run_startup_states(request.master)
        elif isinstance(request, protocol.Retire):
            self._leaving = True

    def _run_job(self, request: protocol.Run, done: Done) -> None:
        if not self.minion.has_pillar:
            done.error = f"the minion has no pillar yet: {self._why_no_pillar}"
            return
        if request.load["fun"] == "sys.reload_modules":
            self.minion.load_modules(grains=True)
            self._send_snapshot()
        origin = Origin(request.key, request.master, request.attempt)
        done.pid = jobs.launch_published(
            self.minion, request.load, origin, may_wait=request.may_wait
        )

    def _handle_event(self, event: protocol.Event, *, connected: bool) -> None:
        if event.tag.startswith("resource_refresh") and not connected:
            # The daemon asks for that again when a master is back, and resources follow pillar.
            self.want_pillar(clean_cache=False)
            return
        events.handle(self, event.tag, event.data)
        if event.tag.startswith("manage_schedule"):
            self._report_timetable()
        elif self._request_id not in self._awaiting_next_pillar:
            self._send_snapshot()

    def _refresh(self, master: protocol.Master | None) -> None:
        self._master_expected_until = 0.0
        name_before = self.minion.opts["master"]
        if master:
            settings.set_master(self.minion.opts, master)
        # One grain is the master's name.
        if not self._grains_are_new or self.minion.opts["master"] != name_before:
            self.minion.load_modules(grains=True)
        self._grains_are_new = False
        self.timetable.fill_mine_soon()
        self.want_pillar(clean_cache=False)

    def _run_startup_states(self, master: str) -> None:
        load = jobs.startup_load(self.minion.opts)
        if load:
            jobs.launch(self.minion, load, Origin(master=master or None))

    def want_pillar(self, *, clean_cache: bool) -> None:
        """Make the request being served wait for a pillar that is asked for from now on."""
        self._awaiting_next_pillar.append(self._request_id)
        self._clean_pillar_cache |= bool(clean_cache)

    def _fetch_pillar(self) -> None:
        if self._pillar_request or not self._awaiting_next_pillar:
            return
        self._awaiting_this_pillar, self._awaiting_next_pillar = self._awaiting_next_pillar, []
        clean_cache, self._clean_pillar_cache = self._clean_pillar_cache, False
        try:
            if pillar.is_remote(self.minion.opts):
                self._pillar_request = pillar.ask(self.minion, clean_cache=clean_cache)
                return
            self._offer_pillar(pillar.compile_locally(self.minion))
        except (OSError, SaltException) as error:
            self._finish_pillar(error)
        else:
            self._finish_pillar(None)

    def _receive_pillar(self, request: socket.socket) -> None:
        self._pillar_request = None
        try:
            self._offer_pillar(pillar.read_reply(request))
        except (OSError, SaltException) as error:
            self._finish_pillar(error)
        else:
            self._finish_pillar(None)

    def _offer_pillar(self, fetched: dict[str, Any]) -> None:
        in_force = pillar.offer(self.minion, fetched)
        if in_force is None:
            self._awaiting_next_pillar += self._awaiting_this_pillar
            self._awaiting_this_pillar = []
            return
        self.minion.has_pillar = True
        self._adopt_pillar(in_force)

    def _adopt_pillar(self, new: dict[str, Any]) -> None:
        self.timetable.follow(new)
        pillar.adopt(self.minion, new)

    def _finish_pillar(self, error: Exception | None) -> None:
        self._why_no_pillar = str(error)
        self._send_snapshot()
        for request_id in self._awaiting_this_pillar:
            self._link.send(
                Done(request_id, pillar="failed" if error else "fetched", reason=str(error or ""))
            )
        self._awaiting_this_pillar = []
        stay = min(_AFTER_PILLAR_SECONDS, self.minion.start.idle_seconds)
        self._stay_until = max(self._stay_until, time.monotonic() + stay)
        self._fetch_pillar()

    def _send_snapshot(self) -> None:
        self._link.send(snapshot.describe(self.minion))
        self._report_timetable()

    def _report_timetable(self) -> None:
        state = self.timetable.report()
        if state != self._reported_timetable:
            self._reported_timetable = state
            self._link.send(state)

    def _tick(self) -> None:
        now = time.monotonic()
        self._next_tick += _TICK_SECONDS * (1 + (now - self._next_tick) // _TICK_SECONDS)
        waiting = protocol.Busy("pillar from the master", progress=True)
        self._link.send(waiting if self._pillar_request else protocol.Alive())
        children = {child.pid for child in multiprocessing.active_children()}
        if self._salt_has_changed():
            self._leaving = True
        elif not self._awaits_first_pillar() and now >= self._master_expected_until:
            runs = self.timetable.tick()
            # First, or the successor of a server that dies here would start them again.
            self._report_timetable()
            for run in runs:
                self.timetable.start(run)
            # Until a resumed job has written its proc file, nothing else shows that it runs.
            if self._resumed_pid not in children:
                self._resume_parked_job()
            self._leaving = self._is_idle()
            self._grains_are_new &= self._request_id == _NO_REQUEST

    def _resume_parked_job(self) -> None:
        parked = state_queue.next_parked(self.minion)
        if parked:
            self._resumed_pid = jobs.resume(self.minion, *parked)

    def _is_idle(self) -> bool:
        # A slow daemon may not yet have passed on the request that it started this worker for.
        if self._request_id == _NO_REQUEST:
            return False
        if self._pillar_request or time.monotonic() < self._stay_until:
            return False
        if select.select([self._link], [], [], 0)[0] or state_queue.waiting(self.minion):
            return False
        due = self._reported_timetable.due if self._reported_timetable else None
        rest = max(self.minion.start.idle_seconds, _SHORTEST_REST_SECONDS)
        return due is None or due - time.time() > rest


def serve(link: Link, start: Start) -> None:
    def describe_salt(opts: Any) -> None:
        link.send(snapshot.describe_salt(opts, start))

    progress.descriptor()
    Server(link, build(start, describe_salt)).run()
