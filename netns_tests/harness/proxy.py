"""Debian's tinyproxy, as a site's only way out."""

from collections.abc import Sequence

from .host import Host
from .master import PUBLISH_PORT, REQUEST_PORT
from .process import Process
from .waiting import wait_until


class Proxy:
    """`login` is a user and a password, and `ports` are those that it opens tunnels to."""

    PORT = 8888

    def __init__(
        self,
        host: Host,
        login: tuple[str, str] | None = None,
        ports: Sequence[int] = (PUBLISH_PORT, REQUEST_PORT),
    ) -> None:
        self.host = host
        self.login = login
        self.ports = ports
        self.log = host.log("tinyproxy")
        self._process: Process | None = None
        self.start()

    @property
    def address(self) -> str:
        return self.host.address

    def start(self) -> None:
        lines = [f"Port {self.PORT}", "Listen 0.0.0.0", "LogLevel Connect", "MaxClients 500"]
        lines += [f"ConnectPort {port}" for port in self.ports]
        if self.login:
            lines.append("BasicAuth " + " ".join(self.login))
        config = self.host.directory / "tinyproxy.conf"
        config.write_text("\n".join(lines) + "\n")
        self._process = self.host.spawn("tinyproxy", "-d", "-c", config, log="tinyproxy")
        wait_until(lambda: self.host.knock("127.0.0.1", self.PORT) == "open", "the proxy to listen")

    def stop(self) -> None:
        assert self._process
        self._process.kill_family()
