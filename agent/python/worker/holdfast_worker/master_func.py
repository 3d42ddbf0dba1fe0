"""Learns the masters from the function, or the sdb address, that the master option names."""

from __future__ import annotations

from typing import Any

import salt.loader

from holdfast_worker import settings
from holdfast_worker.link import Link
from holdfast_worker.protocol import MasterNames, Start


def _call(opts: Any, name: str) -> Any:
    module, _, function = name.partition(".")
    functions = salt.loader.raw_mod(opts, module, function)
    if name not in functions:
        raise LookupError(f"the function {name} is not available")
    return functions[name]()


def serve(link: Link, start: Start) -> None:
    settings.guard_rereading(start)
    opts = settings.read(start)
    settings.activate(opts)
    name = str(start.options["master"])
    # Reading the options has asked sdb.
    answer = opts["master"] if name.startswith("sdb://") else _call(opts, name)
    masters = answer if isinstance(answer, list) else [answer]
    if not masters or not all(master and isinstance(master, str) for master in masters):
        raise TypeError(f"{name} must return a master's name or a list of names")
    link.send(MasterNames(masters))
    link.wait_for_close()
