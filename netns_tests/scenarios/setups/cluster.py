"""Three masters in one of Salt's clusters, behind HAProxy."""

import contextlib
import socket
from pathlib import Path
from typing import Any

from netns_tests.harness import PUBLISH_PORT, REQUEST_PORT, Lab, Master, Minion, wait_until

HAPROXY_CONFIG = Path(__file__).with_name("haproxy.cfg")
PEER_PORT = 4520

_NAMES = ("node1", "node2", "node3")
_LISTENERS = {PUBLISH_PORT: "publish", REQUEST_PORT: "requests"}


class Cluster:
    """The balancer runs from the start; the nodes do once they are started."""

    def __init__(self, lab: Lab, release: str, isolated: bool, **options: Any) -> None:
        self.lab = lab
        self.release = release
        self.isolated = isolated
        self.nodes = [
            lab.master(name, release=release, key=name, start=False, **options) for name in _NAMES
        ]
        self.balancer = lab.host("balancer")
        addresses = {node.name: node.address for node in self.nodes}
        for node in self.nodes:
            node.host.set_hosts({k: v for k, v in addresses.items() if k != node.name})
            self._configure(node)
        self.balancer.set_hosts(addresses)
        self._admin = self.balancer.directory / "admin"
        admin_config = self.balancer.directory / "admin.cfg"
        admin_config.write_text(
            f"global\n  maxconn 200\n  stats socket {self._admin} level admin\n"
        )
        self.balancer.spawn("haproxy", "-f", admin_config, "-f", HAPROXY_CONFIG, log="haproxy")
        wait_until(self._admin.exists, "HAProxy")

    def _configure(self, node: Master) -> None:
        pki_dir = node.config_dir / "pki/cluster"
        node.config.update(
            cluster_id="lab",
            cluster_peers=[name for name in _NAMES if name != node.name],
            cluster_pki_dir=str(pki_dir),
        )
        if self.isolated:
            node.config.update(cluster_isolated_filesystem=True, cluster_secret="of the lab")
        for name, directory in {"pki": pki_dir, "cache": node.cache_dir}.items():
            directory.mkdir(parents=True, exist_ok=True)
            if not self.isolated:
                shared = self.balancer.directory / f"shared-{name}"
                shared.mkdir(exist_ok=True)
                node.host.run("mount", "--bind", shared, directory)

    def start(self) -> None:
        for node in self.nodes:
            node.start()

    def wait_joined(self, *nodes: Master) -> None:
        """Before 3008, a node serves as soon as it runs."""
        for node in nodes if not self.release.startswith("3007.") else ():
            node.log.wait("opening request gate")

    def minion(self, **options: Any) -> Minion:
        """A minion that knows only the balancer, and whose key every node accepts."""
        config = {"master": self.balancer.address, "transport": self.nodes[0].config["transport"]}
        minion = self.lab.minion(masters=[], config=config, start=False, **options)
        for node in self.nodes:
            self._accept(node, minion.id, minion.public_key())
        minion.start()
        return minion

    @staticmethod
    def _accept(node: Master, minion_id: str, key: str) -> None:
        accepted = node.host.path(node.config["cluster_pki_dir"]) / "minions"
        accepted.mkdir(exist_ok=True)
        (accepted / minion_id).write_text(key)

    def shared_key(self, node: Master) -> str:
        def written() -> str:
            with contextlib.suppress(FileNotFoundError):
                return (node.host.path(node.config["cluster_pki_dir"]) / ".aes").read_text()
            return ""

        # A rotation removes the file before it writes the next.
        return wait_until(written, f"the cluster's key on {node.name}")

    def rotate_key(self, node: Master) -> None:
        """Have one node change the cluster's key, by deleting a spare minion's."""
        before = self.shared_key(node)
        self._accept(node, "spare", (node.pki_dir / "master.pub").read_text())
        node.cli("salt-key", "--yes", "--delete", "spare")
        wait_until(lambda: self.shared_key(node) != before, "the cluster's key to change")

    def steer(self, port: int, *nodes: Master) -> None:
        """Send new connections to these nodes alone. Those that exist stay where they are."""
        for node in self.nodes:
            state = "ready" if node in nodes else "drain"
            self._tell(f"set server {_LISTENERS[port]}/{node.name} state {state}")

    def serving(self, port: int) -> list[Master]:
        """The nodes that hold a connection which came through this port of the balancer."""
        rows = [line.split(",") for line in self._tell("show stat").splitlines() if line]
        busy = {row[1] for row in rows if row[0] == _LISTENERS[port] and row[4] != "0"}
        return [node for node in self.nodes if node.name in busy]

    def _tell(self, command: str) -> str:
        with socket.socket(socket.AF_UNIX) as admin:
            admin.connect(str(self._admin))
            admin.sendall(f"{command}\n".encode())
            with admin.makefile() as answer:
                return answer.read()
