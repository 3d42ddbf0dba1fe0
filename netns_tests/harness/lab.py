"""One private network, and everything on it."""

import contextlib
import itertools
import shutil
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, ClassVar

from . import faults
from .dns import Dns
from .faults import Fault
from .host import Host, Router
from .installed import DEFAULT_RELEASE
from .isolation import keep_files, run_directory
from .master import PUBLISH_PORT, REQUEST_PORT, Master
from .minion import Kind, Minion
from .pool import Model, Pool
from .relay import Relay
from .slow_link import SlowLink

Machine = Host | Master | Minion | Dns | Relay

_LOG_TAIL_LINES = 60
_minion_numbers = itertools.count(1)


class Lab:
    """Use in a `with` block: its end takes everything away, or gives it back to the pool."""

    open_labs: ClassVar[list["Lab"]] = []

    def __init__(self, pool: Pool | None = None) -> None:
        self._pool = pool
        self.directory = Path(tempfile.mkdtemp(prefix="", dir=run_directory()))
        self.directory.chmod(0o755)
        self.minion_transport: str | None = None  # unset, a minion takes its first master's
        self.hosts: list[Host] = []
        self.masters: list[Master] = []
        self._name_servers: list[Dns] = []
        self._undo = contextlib.ExitStack()
        self._undo.callback(self._discard, self.directory)
        self.router = pool.router if pool else Router(self.directory / "router")
        if not pool:
            self._undo.callback(self.router.close)
        self._list(self.open_labs, self)

    def __enter__(self) -> "Lab":
        return self

    def __exit__(self, *_: object) -> None:
        self._undo.close()

    @contextlib.contextmanager
    def scope(self) -> Iterator[None]:
        """Take away the machines, faults and preaccepted keys that are made inside the block."""
        outer = self._undo
        try:
            with contextlib.ExitStack() as self._undo:
                yield
        finally:
            self._undo = outer

    # Machines

    def host(self, name: str, ipv4: bool = True, ipv6: bool = False) -> Host:
        """A bare machine. It asks the lab's DNS server, if there is one by now."""
        directory = self.directory / name
        if directory.exists():
            directory = self.directory / f"{name}-{len(list(self.directory.iterdir()))}"
        self._undo.callback(self._discard, directory)
        host = Host(name, directory, self.router)
        self._undo.callback(host.close)
        self._list(self.hosts, host)
        if ipv4:
            host.add_address()
        if ipv6:
            host.add_address(ipv6=True)
        if self._name_servers:
            host.set_nameservers(self._name_servers[0].address)
        return host

    def master(
        self,
        name: str = "master",
        *,
        release: str = DEFAULT_RELEASE,
        transport: str = "zeromq",
        config: Mapping[str, Any] | None = None,
        pillar: Mapping[str, Any] | str | None = None,
        files: Mapping[str, str] | None = None,
        pythonpath: Sequence[Path] = (),
        key: str = "master",
        signer: str | None = None,
        ipv6: bool = False,
        start: bool = True,
        new: bool = False,
    ) -> Master:
        """Masters share one key pair unless `key` names another. `ipv6` adds a second address.

        One with the usual settings comes from the pool, unless it must be `new`.
        """
        usual = not (config or pythonpath or signer or ipv6 or new) and key == "master" and start
        if self._pool and usual:
            master = self._pool.borrow(Model(release, transport))
            self._undo.callback(self._pool.give_back, master)
            master.name = master.host.name = name
            self._list(self.hosts, master.host)
        else:
            master = Master(self.host(name, ipv6=ipv6), release, transport, pythonpath)
            self._undo.callback(master.close)
        self._list(self.masters, master)
        if ipv6:
            master.config.update(ipv6=True, interface="::")
        if key != "master":
            master.use_key(key)
        if signer:
            master.sign_key_with(signer)
        master.config.update(config or {})
        if pillar is not None:
            master.set_pillar(pillar)
        master.write_files(files or {})
        if start and not master.running:
            master.start()
        return master

    def minion(
        self,
        name: str = "minion",
        *,
        exact_id: bool = False,
        masters: Sequence[Master] | None = None,
        kind: Kind = "holdfast",
        release: str | None = None,
        config: Mapping[str, Any] | None = None,
        toml: Mapping[str, Any] | None = None,
        hosts: Mapping[str, str | list[str]] | None = None,
        host: Host | None = None,
        accepted: bool = True,
        start: bool = True,
    ) -> Minion:
        """A minion of `masters` (by default all), with their addresses and transport in its config.

        `release` is the Salt that it uses; holdfast has no Python without one. `hosts` goes into
        /etc/hosts. Returns without waiting for a connection.

        Its id is `name` and a number that no other has, so nothing that an earlier minion left with
        a master can be taken for this one's. A master refuses an `exact_id` that it has met before.
        """
        masters = self.masters if masters is None else masters
        minion_id = name if exact_id else f"{name}-{next(_minion_numbers)}"
        minion = Minion(host or self.host(name), name, minion_id, kind, release)
        if masters:
            addresses = [master.address for master in masters]
            minion.config["master"] = addresses if len(addresses) > 1 else addresses[0]
            minion.config["transport"] = self.minion_transport or masters[0].config["transport"]
        minion.config.update(config or {})
        for name, value in (toml or {}).items():
            merge = isinstance(value, Mapping)
            minion.toml[name] = {**minion.toml.get(name, {}), **value} if merge else value
        if hosts:
            minion.host.set_hosts(hosts)
        minion.use_key(f"minion-{name}")
        for master in masters:
            master.meet(minion, exact_id)
            self._undo.callback(master.forget, minion)
            if accepted:
                master.preaccept(minion)
        # Undone first: a minion that outlived its key would sign in again, as pending.
        self._undo.callback(lambda: minion.kill() if minion.running else None)
        minion.write_config()
        if start:
            minion.start()
        return minion

    def dns(self, name: str = "dns", *, ttl: int = 1, ipv6: bool = False) -> Dns:
        server = Dns(self.host(name, ipv6=ipv6), ttl)
        self._list(self._name_servers, server)
        server.start()
        return server

    def relay(
        self,
        master: Master,
        name: str = "relay",
        *,
        delay: float = 0.0,
        idle_timeout: float | None = None,
    ) -> Relay:
        """A proxy in front of both of a master's ports. Give its address to the minion."""
        ports = (
            master.config.get("publish_port", PUBLISH_PORT),
            master.config.get("ret_port", REQUEST_PORT),
        )
        relay = Relay(self.host(name), dict.fromkeys(ports, master.address), delay, idle_timeout)
        self._undo.callback(relay.close)
        return relay

    def unused_address(self, ipv6: bool = False) -> str:
        """An address where nobody answers."""
        return self.router.new_address(ipv6)

    # Faults. Each strikes the traffic of `target` in both directions: all of it, or only that with
    # `source`, on the target's `port`, or at one `address` of the target.

    def blackhole(
        self,
        target: Machine,
        *,
        source: Machine | None = None,
        port: int | None = None,
        address: str | None = None,
    ) -> Fault:
        """Drop in silence."""
        return self._keep(faults.blackhole(_host(target), _match(target, source, port, address)))

    def drop_one_way(
        self,
        target: Machine,
        way: faults.Way,
        *,
        source: Machine | None = None,
        port: int | None = None,
        spare_acknowledgements: bool = False,
    ) -> Fault:
        """Drop only what goes "to" the target, or comes "from" it.

        With `spare_acknowledgements` only packets with data are dropped, so that the other side
        can go on sending for ever.
        """
        matches = _match(target, source, port)
        return self._keep(faults.drop_one_way(_host(target), matches, way, spare_acknowledgements))

    def refuse(
        self,
        target: Machine,
        *,
        source: Machine | None = None,
        port: int | None = None,
        address: str | None = None,
    ) -> Fault:
        """Answer every packet with a reset."""
        return self._keep(faults.refuse(_host(target), _match(target, source, port, address)))

    def lose(self, target: Machine, percent: float, *, source: Machine | None = None) -> Fault:
        """Drop packets at random."""
        return self._keep(faults.lose(_host(target), _match(target, source, None), percent))

    def drop_established(
        self, target: Machine, *, source: Machine | None = None, port: int | None = None
    ) -> Fault:
        """Silence the connections that exist now, and let new ones through."""
        flows = _flows(target, source, port)
        return self._keep(faults.drop_flows(_host(target), _match(target, source, port), flows))

    def forget_idle(
        self, target: Machine, seconds: float, *, source: Machine | None = None
    ) -> Fault:
        """Act as a NAT that silences a connection once it has carried no packet for `seconds`."""
        matches, flows = _match(target, source, None), _flows(target, source, None)
        return self._keep(faults.forget_idle_flows(_host(target), matches, flows, seconds))

    def limit_rate(self, target: Machine, rate: str = "1mbit", queue: str = "200ms") -> Fault:
        """Slow the target's link. `queue` is the longest that a packet may wait."""
        return self._keep(faults.RateLimit(_host(target), rate, queue))

    def slow_link(
        self, target: Machine, round_trip: float, rate: float = 10e6, queue: float | None = None
    ) -> SlowLink:
        """Put the target at the end of a long line, best before its programs start.

        `rate` is in bits a second. A packet waits at most `queue` seconds for its turn: by default
        a round trip, as routers are sized, and no less than 0.2.
        """
        queue = max(round_trip, 0.2) if queue is None else queue
        return self._undo.enter_context(SlowLink(_host(target), round_trip, rate, queue))

    def count(self, target: Machine, *, port: int, source: Machine | None = None) -> Fault:
        """No fault: only counts the TCP packets that bring the target a message."""
        return self._keep(faults.count(_host(target), _match(target, source, None), port))

    def log_tails(self) -> list[tuple[str, str]]:
        """The end of every log that has something in it, with a title."""
        return [
            (f"{host.name}: {name}.log", "\n".join(line[:400] for line in lines))
            for host in self.hosts
            for name, log in host.logs.items()
            if (lines := log.lines()[-_LOG_TAIL_LINES:])
        ]

    def _keep(self, fault: Fault) -> Fault:
        return self._undo.enter_context(fault)

    def _list(self, items: list[Any], item: Any) -> None:
        items.append(item)
        self._undo.callback(items.remove, item)

    @staticmethod
    def _discard(directory: Path) -> None:
        if not keep_files():
            shutil.rmtree(directory, ignore_errors=True)


def _host(machine: Machine) -> Host:
    return machine if isinstance(machine, Host) else machine.host


def _match(
    target: Machine, source: Machine | None, port: int | None, address: str | None = None
) -> tuple[str, str]:
    return faults.directions(_host(target), _host(source) if source else None, port, address)


def _flows(target: Machine, source: Machine | None, port: int | None) -> list[tuple[str, int]]:
    return [
        (peer, peer_port)
        for _, _, peer, peer_port in _host(target).connections(port)
        if source is None or peer in _host(source).addresses
    ]
