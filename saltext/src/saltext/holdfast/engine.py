"""Wires the processes of the `holdfast` engine together."""

import functools
from multiprocessing.process import BaseProcess
from typing import Any

from . import bus, compat, keeper, live_engines
from .courier import Courier
from .errors import HoldfastError
from .forwarder import Forwarder
from .listener import Listener
from .site import Site
from .store.processes import ENGINE, RETURNER, SERVICE
from .supervisor import Supervisor


def run(opts: dict[str, Any]) -> None:
    site = Site(opts, compat.SaltMaster(opts))

    def spawn(kind: str, name: str) -> BaseProcess:
        if kind != ENGINE:
            body = functools.partial(_serve, opts, kind, name)
            return compat.fork(f"Returner({name})" if kind == RETURNER else name.title(), body)
        options = site.processes.engine_options(name)
        if options is None:
            raise HoldfastError("it has just been deleted")
        module, arguments = live_engines.split(name, options)
        body = functools.partial(compat.run_engine, opts, module, arguments)
        return compat.fork(f"Engine({module}, name={name})", body)

    # The listener is first, to be on the bus before the first minion says hello.
    own = [(SERVICE, name) for name in ("listener", "courier", "keeper")]
    own += [(RETURNER, name) for name in site.settings.destinations]
    Supervisor(site, own, spawn).run()


def _serve(opts: dict[str, Any], kind: str, name: str) -> None:
    master = compat.SaltMaster(opts)
    site = Site(opts, master)
    if kind == RETURNER:
        destination = site.settings.destinations[name]
        returner = compat.Returner(opts | destination.options, destination.returner)
        Forwarder(site, destination, returner.lookup).run()
    elif name == "listener":
        Listener(site).run(functools.partial(bus.subscribe, opts))
    elif name == "courier":
        Courier(site).run()
    else:
        keeper.run(site)
