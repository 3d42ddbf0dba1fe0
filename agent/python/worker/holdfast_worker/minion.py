"""Salt's own Minion, with the daemon in place of its connections and its event loop."""

from __future__ import annotations

import asyncio
import contextlib
import os
from collections.abc import Callable
from typing import Any

import salt.beacons
import salt.loader
import salt.minion
import salt.utils.process
import salt.utils.user

from holdfast_worker import channel, compat, daemon_process, extensions, salt_pillar, settings
from holdfast_worker.ahead import hooks
from holdfast_worker.download import get_file
from holdfast_worker.memory import Memory
from holdfast_worker.module_files import remember_module_files
from holdfast_worker.protocol import Start
from holdfast_worker.resources import Resources
from holdfast_worker.results import Results


class WorkerMinion(salt.minion.Minion):  # type: ignore[misc]
    def __init__(self, opts: Any, start: Start, daemon: channel.Daemon) -> None:
        # Not Minion.__init__, which starts engines, sleeps, and breaks the state queue's lock.
        salt.minion.MinionBase.__init__(self, opts)
        self.start = start
        self.daemon = daemon
        self.results = Results(start.results_dir, daemon, start.minion_id)
        self.resources = Resources(self)
        self._accepted: list[dict[str, Any]] = []
        self.installation = compat.installation_stamp()
        self.has_pillar = False
        self.from_snapshot = False
        self.connected = True
        self.ready = True
        self.tok = b""
        self.jid_queue = None
        self.loaded_base_name = None
        self.periodic_callbacks: dict[str, Any] = {}
        self.subprocess_list = salt.utils.process.SubprocessList()
        self.req_channel = channel.AsyncChannel(channel.Channel(daemon, self.opts))
        self.proc_dir = salt.minion.get_proc_dir(
            self.opts["cachedir"], uid=salt.utils.user.get_uid(user=self.opts.get("user"))
        )
        self.state_queue_dir = compat.pin_state_queue(self.opts, start.group)
        if self.state_queue_dir:
            # The daemon watches it, for salt-call parks jobs there too.
            with contextlib.suppress(OSError):
                os.makedirs(self.state_queue_dir, exist_ok=True)

    def load_modules(
        self, *, grains: bool = False, force: bool = False, notify: bool = False
    ) -> None:
        """Make new loaders, after collecting the grains again if asked to."""
        self.functions, self.returners, self.function_errors, self.executors = self._load_modules(
            force, notify=notify, grains=None if grains else self.opts["grains"]
        )
        self.matchers = salt.loader.matchers(self.opts)
        self.beacons = salt.beacons.Beacon(self.opts, self.functions)

    def internal_function(self, name: str) -> Any:
        """A function for the minion's own use, which 3008 exempts from whitelist_modules."""
        functions = getattr(self.functions, "_dunder_salt", None)
        return (self.functions if functions is None else functions).get(name)

    def merged_option(self, name: str, default: Any, **options: bool) -> Any:
        """An option from the configuration, merged with pillar's."""
        merge = self.internal_function("config.merge")
        return merge(name, default, **options) if merge else default

    def remember(self) -> Memory:
        return Memory({**self.opts, "pillar": {}}, dict(os.environ), self.installation)

    def jobs_for(self, load: dict[str, Any]) -> list[dict[str, Any]]:
        """The jobs that salt-minion would start for a publish. Only for Salt 3008 and later."""
        asyncio.run(self._handle_payload({"enc": "aes", "load": load}))
        jobs, self._accepted = self._accepted, []
        return jobs

    async def _handle_decoded_payload(self, data: dict[str, Any]) -> None:
        self._accepted.append(data)

    def _send_req_sync(self, load: dict[str, Any], timeout: float) -> Any:
        if load["cmd"] == "_return":
            self.results.deliver(load)
            return None
        return channel.Channel(self.daemon, self.opts).send(load, timeout=timeout)

    def _fire_start_event(self, data: dict[str, Any]) -> None:
        """The daemon fires it, whichever way the job is served."""

    def destroy(self) -> None:
        """Salt's would end the jobs."""


def build(start: Start, before_grains: Callable[[Any], None] | None = None) -> WorkerMinion:
    """Make the minion, from the snapshot if that still holds. No master is asked for anything.

    before_grains is given the options ahead of the one step that can be slow.
    """
    # Titles can only be set if the first one is set before the environment is changed.
    salt.utils.process.appendproctitle(start.minion_id)
    daemon = channel.Daemon(start.request_socket, start.group)
    channel.install(daemon)
    hooks.install(daemon)
    daemon_process.stand_for(start)
    get_file.install(daemon, start.state_dir)
    extensions.remember_searches()
    remember_module_files()
    compat.quicken_truth_of_options()
    settings.guard_rereading(start)

    memory = Memory.unpack(start.snapshot) if start.snapshot else None
    if memory:
        memory.restore_environment()
    current = memory and not start.reload and memory.installation == compat.installation_stamp()
    opts = memory.opts if memory and current else settings.read(start)
    if memory and not current and not start.reload:
        # Salt was upgraded. These may have changed since the daemon read the configuration.
        opts["schedule"], opts["beacons"] = memory.opts["schedule"], memory.opts["beacons"]
    if start.master:
        settings.set_master(opts, start.master)
    settings.activate(opts)
    if before_grains:
        before_grains(opts)

    minion = WorkerMinion(opts, start, daemon)
    minion.from_snapshot = bool(current)
    minion.has_pillar = start.has_pillar
    minion.opts["pillar"] = salt_pillar.as_kept(minion.opts, start.pillar)
    minion.load_modules(grains=not current)
    return minion
