"""A DNS server: dnsmasq, with no upstream. Every name that it was not given does not exist."""

import re
import signal

from .host import Host
from .process import Process


class Dns:
    def __init__(self, host: Host, ttl: int) -> None:
        self.host = host
        self.log = host.log("dnsmasq")
        self._ttl = ttl
        self._records: dict[str, tuple[str, ...]] = {}
        self._aliases: dict[str, str] = {}
        self._file = host.directory / "records"
        self._file.touch()
        self._process: Process | None = None

    @property
    def address(self) -> str:
        return self.host.address

    def set(self, name: str, *addresses: str) -> None:
        """Give a name these A and AAAA records, or none. dnsmasq rotates their order."""
        self._records[name] = addresses
        lines = [f"{one} {owner}\n" for owner, all_ in self._records.items() for one in all_]
        self.host.write(self._file, "".join(lines))
        if self._process:
            mark = self.log.mark()
            self._process.signal(signal.SIGHUP)
            self._wait_loaded(mark)

    def alias(self, name: str, target: str) -> None:
        """Make a CNAME. This restarts the server."""
        self._aliases[name] = target
        self.stop()
        self.start()

    def queries(self, name: str) -> int:
        return len(self.log.lines(rf"query\[\w+\] {re.escape(name)} "))

    def start(self) -> None:
        mark = self.log.mark()
        self._process = self.host.spawn(
            "dnsmasq",
            *("--no-daemon", "--conf-file=/dev/null", "--no-resolv", "--no-hosts", "--local=/#/"),
            *("--log-queries", f"--local-ttl={self._ttl}", f"--addn-hosts={self._file}"),
            *(f"--cname={name},{target}" for name, target in self._aliases.items()),
            log="dnsmasq",
        )
        self._wait_loaded(mark)

    def stop(self) -> None:
        """Queries are refused from now on. For silence, put the server in a black hole."""
        if self._process:
            self._process.kill()
            self._process = None

    def _wait_loaded(self, mark: int) -> None:
        self.log.wait(f"read {re.escape(str(self._file))}", since=mark)
