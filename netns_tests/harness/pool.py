"""What the labs of a whole run share: one router, and the masters that no test has altered.

A master costs seconds of CPU to start, and most tests want the same one.
"""

import itertools
import tempfile
from dataclasses import dataclass
from pathlib import Path

from .host import Host, Router
from .isolation import run_directory
from .master import Master

# An idle master still costs a little CPU, and a few hundred MiB.
_MOST_IDLE = 4


@dataclass(frozen=True)
class Model:
    """Masters of one model are interchangeable."""

    release: str
    transport: str


class Pool:
    def __init__(self) -> None:
        self.directory = Path(tempfile.mkdtemp(prefix="", dir=run_directory()))
        self.directory.chmod(0o755)
        self.router = Router(self.directory / "router")
        self._idle: list[tuple[Model, Master]] = []
        self._lent: dict[Master, tuple[Model, object]] = {}
        self._numbers = itertools.count()

    def borrow(self, model: Model) -> Master:
        """A running master with no minions, files, pillar, events or log."""
        master = next((one for its_model, one in self._idle if its_model == model), None)
        if master:
            self._idle.remove((model, master))
            master.clear()
        else:
            master = self._start(model)
        self._lent[master] = (model, master.makeup())
        return master

    def give_back(self, master: Master) -> None:
        model, makeup = self._lent.pop(master)
        master.thaw()
        if master.makeup() != makeup:
            self._discard(master)
            return
        self._idle.append((model, master))
        if len(self._idle) > _MOST_IDLE:
            self._discard(self._idle.pop(0)[1])

    def close(self) -> None:
        for _, master in self._idle:
            self._discard(master)
        self.router.close()

    def _start(self, model: Model) -> Master:
        host = Host("master", self.directory / f"master{next(self._numbers)}", self.router)
        host.add_address()
        master = Master(host, model.release, model.transport, ())
        # Or the list of one test's files would be served to the next.
        master.config["fileserver_list_cache_time"] = 0
        try:
            master.start()
        except BaseException:
            self._discard(master)
            raise
        return master

    @staticmethod
    def _discard(master: Master) -> None:
        master.close()
        master.host.close()
