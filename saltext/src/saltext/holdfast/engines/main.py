"""Wires the processes of the `holdfast` engine together."""

import functools
from multiprocessing.process import BaseProcess
from typing import Any

from .. import cluster, compat
from ..delivery.sender import Sender
from ..errors import HoldfastError
from ..extension import Extension
from ..fleet.watcher import Watcher
from ..following.batches import Batches
from ..orchestration import stopping
from ..returners.forwarder import Forwarder
from ..store.processes import ENGINE, RETURNER, SERVICE
from . import bus, housekeeping, rules
from .listener import Listener
from .supervisor import Supervisor


def run(opts: dict[str, Any]) -> None:
    ext = Extension(opts, compat.SaltMaster(opts))

    def spawn(kind: str, name: str) -> BaseProcess:
        if kind != ENGINE:
            body = functools.partial(_serve, opts, kind, name)
            return compat.fork(f"Returner({name})" if kind == RETURNER else name.title(), body)
        options = ext.processes.engine_options(name)
        if options is None:
            raise HoldfastError("it has just been deleted")
        module, arguments = rules.split(name, options)
        body = functools.partial(compat.run_engine, opts, module, arguments)
        return compat.fork(f"Engine({module}, name={name})", body)

    # Before the sender starts, or it could deliver a job of a rollout that ended with the master.
    try:
        stopping.cancel_abandoned(ext)
    except HoldfastError as error:
        ext.faults.add("look after orchestrations", error)

    # The listener is first, to be on the bus before the first minion says hello.
    own = [(SERVICE, name) for name in ("listener", "fleet", "sender", "batches", "housekeeping")]
    own += [(SERVICE, "cluster")] * cluster.is_split(ext)
    own += [(RETURNER, name) for name in ext.settings.destinations]
    Supervisor(ext, own, spawn).run()


def _serve(opts: dict[str, Any], kind: str, name: str) -> None:
    master = compat.SaltMaster(opts)
    ext = Extension(opts, master)
    if kind == RETURNER:
        destination = ext.settings.destinations[name]
        returner = compat.Returner(opts | destination.options, destination.returner)
        Forwarder(ext, destination, returner.lookup).run()
    elif name == "listener":
        Listener(ext).run(functools.partial(bus.subscribe, opts))
    elif name == "fleet":
        Watcher(ext).run(functools.partial(bus.subscribe, opts))
    elif name == "sender":
        Sender(ext).run()
    elif name == "batches":
        Batches(ext).run()
    elif name == "cluster":
        cluster.Server(ext).run()
    else:
        housekeeping.run(ext)
