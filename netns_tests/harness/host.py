"""Machines, and the router that joins them."""

import contextlib
import itertools
import os
import signal
import socket
import subprocess
from collections.abc import Mapping
from pathlib import Path

from .isolation import network_of
from .process import Log, Process, all_pids, signal_all
from .waiting import DEADLINE, wait_until

Argument = str | int | Path

NETWORK = "10.77.0.0/16"
GATEWAY = "10.77.0.1"
NETWORK_V6 = "fd77::/64"
GATEWAY_V6 = "fe80::1"

# Nothing of the caller's environment, such as a proxy or a Salt on PATH, reaches a lab.
_ENVIRONMENT = {
    "PATH": "/usr/sbin:/usr/bin:/sbin:/bin",
    "LANG": "C.UTF-8",
    "PYTHONDONTWRITEBYTECODE": "1",
}

# An overlay rather than bind mounts, so that files in /etc can be replaced by renaming.
_SET_UP = """
mkdir "$1/.etc" "$1/.etc-work"
mount -t overlay overlay -o "lowerdir=/etc,upperdir=$1/.etc,workdir=$1/.etc-work" /etc
mount -t tmpfs tmpfs /run
mount -t sysfs sysfs /sys
echo "$2" > /proc/sys/kernel/hostname
echo 0 > /proc/sys/net/ipv6/conf/default/accept_dad
ip link set lo up
echo ready
exec sleep infinity
"""


class Namespace:
    """A private network, mount table and host name, kept alive by one idle process."""

    def __init__(self, name: str, directory: Path) -> None:
        self.name = name
        self.directory = directory
        self.logs: dict[str, Log] = {}
        self._processes: list[Process] = []
        directory.mkdir()
        self._environment = {**_ENVIRONMENT, "HOME": str(directory)}
        self._holder = subprocess.Popen(
            ["unshare", "--net", "--mount", "--uts", "sh", "-ec", _SET_UP, "-", directory, name],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            env=self._environment,
            start_new_session=True,
        )
        assert self._holder.stdout
        with self._holder.stdout as output:
            if output.readline() != b"ready\n":
                raise RuntimeError(f"could not make the namespaces of {name}")
        self.pid = self._holder.pid
        self._network = os.readlink(f"/proc/{self.pid}/ns/net")

    def command(self, *command: Argument) -> list[str]:
        """A command line that runs `command` here, under the id of the process that it starts."""
        return ["nsenter", "-t", str(self.pid), "--net", "--mount", "--uts", *map(str, command)]

    def environment(self, extra: Mapping[str, str] | None = None) -> dict[str, str]:
        return {**self._environment, **(extra or {})}

    def run(
        self,
        *command: Argument,
        check: bool = True,
        input: str = "",
        env: Mapping[str, str] | None = None,
        timeout: float = DEADLINE,
    ) -> subprocess.CompletedProcess[str]:
        done = subprocess.run(
            self.command(*command),
            input=input,
            env=self.environment(env),
            capture_output=True,
            text=True,
            errors="replace",
            timeout=timeout,
        )
        if check and done.returncode != 0:
            shown = " ".join(map(str, command))
            raise RuntimeError(
                f"`{shown}` on {self.name} exited {done.returncode}:\n{done.stdout}{done.stderr}"
            )
        return done

    def log(self, name: str) -> Log:
        """A log that is shown when a test fails."""
        return self.logs.setdefault(name, Log(self.directory / f"{name}.log"))

    def spawn(self, *command: Argument, log: str, env: Mapping[str, str] | None = None) -> Process:
        process = Process(self.command(*command), self.log(log), self.environment(env))
        self._processes.append(process)
        return process

    def ip(self, *commands: str) -> None:
        self.run("ip", "-batch", "-", input="\n".join(commands))

    def wait_usable(self, device: str, address: str) -> None:
        """The kernel brings up a link, and an IPv6 address, a moment after `ip` has returned.

        Until then packets are lost, or leave from an address that the router does not forward.
        """
        state = self.path(f"/sys/class/net/{device}/operstate")
        # A TUN device works at once, and never says so.
        if not state.with_name("tun_flags").exists():
            wait_until(lambda: state.read_text() == "up\n", f"{device} of {self.name} to come up")
        if ":" in address:
            local = ("ip", "-6", "route", "show", "table", "local", address, "dev", device)
            wait_until(lambda: self.run(*local).stdout, f"{self.name} to take {address}")

    def path(self, path: str | Path) -> Path:
        """An absolute path as this machine sees it, for use from outside."""
        return Path(f"/proc/{self.pid}/root{path}")

    def write(self, path: str | Path, text: str, rename: bool = True) -> None:
        """Replace a file by renaming, or else rewrite it in place."""
        target = self.path(path)
        if rename:
            draft = target.with_name(f".{target.name}.new")
            draft.write_text(text)
            draft.rename(target)
        else:
            target.write_text(text)

    def open_socket(
        self, family: int = socket.AF_INET, kind: int = socket.SOCK_STREAM
    ) -> socket.socket:
        """A socket on this machine's network."""
        with network_of(self.pid):
            return socket.socket(family, kind)

    def pids(self) -> list[int]:
        """Every process that runs here."""
        found = []
        for pid in all_pids():
            with contextlib.suppress(OSError):
                if os.readlink(f"/proc/{pid}/ns/net") == self._network:
                    found.append(pid)
        return [pid for pid in found if pid not in (self.pid, os.getpid())]

    def kill_all(self) -> None:
        """End every process at once, as a power cut would."""
        signal_all(self.pids(), signal.SIGSTOP)
        # By their ids too: one that was only just started has not entered the namespace yet.
        for process in self._processes:
            process.kill()
        wait_until(lambda: not signal_all(self.pids(), signal.SIGKILL), "processes to die")
        self._processes.clear()

    def close(self) -> None:
        self.kill_all()
        self._holder.kill()
        self._holder.wait()


class Router(Namespace):
    def __init__(self, directory: Path) -> None:
        super().__init__("router", directory)
        self._numbers = itertools.count(8)
        with network_of(self.pid):
            Path("/proc/sys/net/ipv4/ip_forward").write_text("1")
            Path("/proc/sys/net/ipv6/conf/all/forwarding").write_text("1")
        self.ip(f"route add blackhole {NETWORK}", f"route add blackhole {NETWORK_V6}")

    def new_address(self, ipv6: bool = False) -> str:
        """An address that nobody has had. Until a host takes it, it is silent."""
        number = next(self._numbers)
        return f"fd77::{number:x}" if ipv6 else f"10.77.{number // 250}.{number % 250 + 2}"


class Host(Namespace):
    """A machine with one interface, eth0, whose other end is `port` on the router."""

    def __init__(self, name: str, directory: Path, router: Router) -> None:
        super().__init__(name, directory)
        self.router = router
        self.port = f"to{self.pid}"
        self.addresses: list[str] = []
        self.plug_in()
        self.set_hosts({})
        self.set_nameservers("127.0.0.1")
        self.write("/etc/nsswitch.conf", "passwd: files\ngroup: files\nhosts: files dns\n")

    @property
    def address(self) -> str:
        """The oldest address that this host still has."""
        return self.addresses[0]

    def plug_in(self) -> None:
        """Join the router by a cable without delay."""
        self.router.ip(f"link add {self.port} type veth peer name eth0 netns {self.pid}")
        self.bring_up()

    def bring_up(self) -> None:
        """Set up a new eth0 and its port, with the addresses that this host has had so far."""
        self.router.ip(
            f"address add {GATEWAY}/32 dev {self.port}",
            f"address add {GATEWAY_V6}/64 dev {self.port} nodad",
            f"link set {self.port} up",
        )
        self.ip("link set eth0 up")
        addresses, self.addresses = self.addresses, []
        for address in addresses:
            self.add_address(address)

    def add_address(self, address: str | None = None, ipv6: bool = False) -> str:
        address = address or self.router.new_address(ipv6)
        self.router.ip(f"route replace {address} dev {self.port}")
        self.addresses.append(address)
        self.ip(f"address add {address} dev eth0", *self._routes())
        self.wait_usable("eth0", address)
        self.router.wait_usable(self.port, GATEWAY_V6 if ":" in address else GATEWAY)
        return address

    def remove_address(self, address: str) -> None:
        """Sockets that use the address are not closed: they fall silent."""
        self.addresses.remove(address)
        self.ip(f"address del {address}/{128 if ':' in address else 32} dev eth0")
        self.router.ip(f"route del {address} dev {self.port}")

    def renumber(self, address: str | None = None) -> str:
        """Take a new address in place of the oldest, and return it."""
        old = self.address
        new = self.add_address(address, ipv6=":" in old)
        self.remove_address(old)
        return new

    def set_hosts(self, names: Mapping[str, str | list[str]], rename: bool = True) -> None:
        """Write /etc/hosts from names and their addresses."""
        lines = [f"127.0.0.1 localhost {self.name}", f"::1 localhost {self.name}"]
        for name, addresses in names.items():
            for address in [addresses] if isinstance(addresses, str) else addresses:
                lines.append(f"{address} {name}")
        self.write("/etc/hosts", "\n".join(lines) + "\n", rename)

    def set_nameservers(self, *addresses: str, search: str = "", rename: bool = True) -> None:
        lines = [f"nameserver {address}\n" for address in addresses]
        if search:
            lines.append(f"search {search}\n")
        self.write("/etc/resolv.conf", "".join(lines), rename)

    def connections(self, port: int | None = None) -> list[tuple[str, int, str, int]]:
        """Established TCP connections as (address, port, peer, peer's port), less loopback."""
        found = []
        for line in self.run("ss", "-Htn", "state", "established").stdout.splitlines():
            (here, own_port), (peer, peer_port) = map(_split_endpoint, line.split()[2:4])
            if peer not in ("127.0.0.1", "::1") and port in (None, own_port, peer_port):
                found.append((here, own_port, peer, peer_port))
        return found

    def knock(self, address: str, port: int, timeout: float = 1.0) -> str:
        """Try a TCP connection from here: "open", "refused", "silent" or "unreachable"."""
        with self.open_socket(socket.AF_INET6 if ":" in address else socket.AF_INET) as attempt:
            attempt.settimeout(timeout)
            try:
                attempt.connect((address, port))
            except ConnectionRefusedError:
                return "refused"
            except TimeoutError:
                return "silent"
            except OSError:
                return "unreachable"
        return "open"

    def _routes(self) -> list[str]:
        routes = []
        if any("." in address for address in self.addresses):
            routes.append(f"route replace {NETWORK} via {GATEWAY} dev eth0 onlink")
        if any(":" in address for address in self.addresses):
            routes.append(f"route replace {NETWORK_V6} via {GATEWAY_V6} dev eth0")
        return routes


def _split_endpoint(endpoint: str) -> tuple[str, int]:
    address, _, port = endpoint.rpartition(":")
    return address.partition("%")[0].strip("[]").removeprefix("::ffff:"), int(port)
