"""master_type: func. Calls the function that the master option names, to learn the masters."""

from __future__ import annotations

import salt.loader

from holdfast_worker import settings
from holdfast_worker.link import Link
from holdfast_worker.protocol import MasterNames, Start


def serve(link: Link, start: Start) -> None:
    settings.guard_rereading(start)
    opts = settings.read(start)
    settings.activate(opts)
    name = str(opts["master"])
    module, _, function = name.partition(".")
    functions = salt.loader.raw_mod(opts, module, function)
    if name not in functions:
        raise LookupError(f"the function {name} is not available")
    answer = functions[name]()
    masters = answer if isinstance(answer, list) else [answer]
    if not masters or not all(master and isinstance(master, str) for master in masters):
        raise TypeError(f"{name} must return a master's name or a list of names")
    link.send(MasterNames(masters))
    link.wait_for_close()
