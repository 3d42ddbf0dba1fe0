"""Runs each job in a process of its own, which needs neither the server nor the daemon to end."""

from __future__ import annotations

import contextlib
import gc
import importlib
import logging
import multiprocessing.connection
import os
import signal
import traceback
from collections.abc import Callable
from typing import Any

import salt.utils.process

from holdfast_worker import compat, deadline, leave, state_queue, state_turn
from holdfast_worker.minion import WorkerMinion
from holdfast_worker.results import Origin

log = logging.getLogger(__name__)

# Imported once by the server, where salt-minion's jobs each import them again.
_STATE_IMPORTS = ("salt.state", "salt.utils.templates", "salt.utils.jinja", "salt.utils.yaml")
# Every state run loads saltutil, which imports these. So does the server, at each refresh.
_SALTUTIL_IMPORTS = ("salt.client.ssh.client", "salt.runner", "salt.wheel")
# Each resource's job is a process, and a minion can have thousands of resources.
_RESOURCES_AT_ONCE = 32
# How long a process waits for a state run on behalf of its job, which may have ended meanwhile.
_YIELD_SECONDS = 120


def launch(minion: WorkerMinion, load: dict[str, Any], origin: Origin) -> int:
    """Start a state run of the minion's own, and return its pid."""
    _prepare(minion, load)
    with contextlib.closing(state_turn.Turn(minion.proc_dir)) as turn:
        # Here, so that it comes before that of any job which is launched later.
        turn.reserve()
        return int(_fork(_run_in_turn, minion, load, origin, turn).pid)


def launch_published(
    minion: WorkerMinion, load: dict[str, Any], origin: Origin, *, may_wait: bool
) -> int:
    """Start a master's job, for the minion and its resources. Returns the pid to watch."""
    # Salt drops the publish's number as it decrypts, so functions never see it.
    load.pop("serial", None)
    waits = may_wait and state_turn.is_needed_for(load)
    own, of_resources = minion.resources.split(load)
    _prepare(minion, load)
    body = _run_or_yield if waits and own else _run_with_leave
    return int(_fork(body, minion, load, origin, own, of_resources).pid)


def resume(minion: WorkerMinion, load: dict[str, Any], origin: Origin, queue_file: str) -> int:
    """Start a job that Salt has parked, and return its pid."""
    _prepare(minion, load)
    if not origin.key:
        return int(_fork(_run, minion, load, origin).pid)
    return int(_fork(_run_with_leave, minion, load, origin, load, [], queue_file).pid)


def _prepare(minion: WorkerMinion, load: dict[str, Any]) -> None:
    if minion.opts.get("grains_refresh_pre_exec"):
        minion.load_modules(grains=True, force=True)
    if str(load["fun"]).startswith("state."):
        for name in (*_STATE_IMPORTS, *_SALTUTIL_IMPORTS):
            with contextlib.suppress(ImportError):
                importlib.import_module(name)


def startup_load(opts: Any) -> dict[str, Any] | None:
    """The job that startup_states asks for."""
    if not opts["startup_states"]:
        return None
    function, arguments = {
        "sls": ("state.sls", [opts["sls_list"]]),
        "top": ("state.top", [opts["top_file"]]),
    }.get(opts["startup_states"], ("state.highstate", []))
    return {"jid": "req", "ret": opts.get("ext_job_cache", ""), "fun": function, "arg": arguments}


def detach(minion: WorkerMinion, origin: Origin, jid: str | None) -> None:
    """The first step of a job's process: leave the server's session, and take on the job's name."""
    os.setsid()
    # What the server made is never garbage here, and scanning it would copy every shared page.
    gc.freeze()
    minion.results.origin = origin
    minion.daemon.master = origin.master
    minion.daemon.jid = jid if origin.key else None
    minion.daemon.outage_seconds = minion.start.outage_seconds


def _fork(
    body: Callable[..., None],
    minion: WorkerMinion,
    load: dict[str, Any],
    origin: Origin,
    *more: Any,
) -> Any:
    def enter() -> None:
        detach(minion, origin, str(load["jid"]))
        body(minion, load, origin, *more)

    with salt.utils.process.default_signals(signal.SIGINT, signal.SIGTERM):
        process = salt.utils.process.SignalHandlingProcess(
            target=enter, name=f"ProcessPayload(jid={load['jid']})"
        )
        process.start()
    return process


def _run_in_turn(
    minion: WorkerMinion, load: dict[str, Any], origin: Origin, turn: state_turn.Turn
) -> None:
    with turn.kept(str(load["jid"])):
        _run(minion, load, origin)


def _run_or_yield(minion: WorkerMinion, load: dict[str, Any], *more: Any) -> None:
    """A process that has waited does not run the job: the next has newer modules and pillar."""
    turn = state_turn.Turn(minion.proc_dir)
    if not turn.take():
        minion.results.report_state("yields")
        turn.watch(_YIELD_SECONDS)
        return
    with turn.kept(str(load["jid"])):
        _run_with_leave(minion, load, *more)


def _run_with_leave(
    minion: WorkerMinion,
    load: dict[str, Any],
    origin: Origin,
    own: dict[str, Any] | None,
    of_resources: list[dict[str, Any]],
    queue_file: str | None = None,
) -> None:
    if not leave.obtain(minion.daemon, minion.results, queue_file):
        return
    if own is None:
        _run_for_resources(minion, load, origin, of_resources)
        return
    if of_resources:
        _fork(_run_for_resources, minion, load, Origin(master=origin.master), of_resources)
    _run(minion, own, origin)


def _run_for_resources(
    minion: WorkerMinion, load: dict[str, Any], origin: Origin, jobs: list[dict[str, Any]]
) -> None:
    """The parent of the resources' jobs, which starts each as there is room."""
    configured = minion.opts["process_count_max"]
    limit = configured if configured > 0 else _RESOURCES_AT_ONCE
    for job in jobs:
        while len(running := multiprocessing.active_children()) >= limit:
            # With a timeout, as a process that a job has left behind keeps its sentinel open.
            multiprocessing.connection.wait([child.sentinel for child in running], 1)
        try:
            _fork(_run, minion, job, Origin(master=origin.master))
        except OSError:
            minion.results.fail(job, traceback.format_exc())
    for child in multiprocessing.active_children():
        child.join()
    minion.results.report_state("silent")


def _run(minion: WorkerMinion, load: dict[str, Any], origin: Origin) -> None:
    deadline.run(minion, deadline.published(minion, load), lambda: _call(minion, load, origin))


def _call(minion: WorkerMinion, load: dict[str, Any], origin: Origin) -> None:
    key_file = os.path.join(minion.opts["pki_dir"], "minion.pem")
    had_key = os.path.exists(key_file)
    try:
        state_queue.watch_for_parking(minion, load, origin)
        compat.call_job_function(minion, load)
    except (Exception, SystemExit):
        log.exception("Job %s failed outside its function", load["jid"])
        if not minion.results.reported:
            minion.results.fail(load, traceback.format_exc())
    if not minion.results.reported:
        minion.results.report_state("silent")
    if had_key and not os.path.exists(key_file):
        minion.daemon.hand_over("keys_removed", None)
