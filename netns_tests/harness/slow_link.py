"""A long, thin line between a host and the router, which delays each IP packet.

    host: eth0 (TUN) <--- slow_link_program.py ---> (TUN) port: router

The two devices take the names of the host's usual cable, so every fault strikes as before. TCP runs
from end to end, with its handshakes, its slow start and its losses at a full queue.
"""

import fcntl
import os
import struct
import subprocess
import sys
from pathlib import Path

from .faults import Fault
from .host import Host, Namespace
from .isolation import network_of

_TUNSETIFF = 0x400454CA
_IFF_TUN_NO_PI = 0x0001 | 0x1000


class SlowLink(Fault):
    """`round_trip` and `queue` are in seconds; `rate` is in bits a second, each way.

    Making it and healing it replace eth0, which a running minion notices as a change of network.
    """

    def __init__(self, host: Host, round_trip: float, rate: float, queue: float) -> None:
        self._host = host
        host.router.ip(f"link del {host.port}")
        ends = [_open_tun(host, "eth0"), _open_tun(host.router, host.port)]
        program = Path(__file__).with_name("slow_link_program.py")
        arguments = map(str, [*ends, round_trip / 2, rate, queue])
        self._program = subprocess.Popen(
            [sys.executable, "-I", "-S", program, *arguments],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            pass_fds=ends,
            start_new_session=True,
        )
        for end in ends:
            os.close(end)
        assert self._program.stdout
        with self._program.stdout as output:
            if output.readline() != b"ready\n":
                raise RuntimeError(f"could not slow the link of {host.name}")
        host.bring_up()
        super().__init__()

    def packets(self) -> int:
        return self._count("tx_packets") + self._count("rx_packets")

    def bytes_sent(self) -> int:
        """By the host, with the headers of IP and TCP."""
        return self._count("tx_bytes")

    def bytes_received(self) -> int:
        return self._count("rx_bytes")

    def _count(self, name: str) -> int:
        return int(self._host.path(f"/sys/class/net/eth0/statistics/{name}").read_text())

    def _remove(self) -> None:
        # The devices go with their last descriptors.
        self._program.kill()
        self._program.wait()
        self._host.plug_in()


def _open_tun(namespace: Namespace, device: str) -> int:
    with network_of(namespace.pid):
        descriptor = os.open("/dev/net/tun", os.O_RDWR | os.O_NONBLOCK)
        fcntl.ioctl(descriptor, _TUNSETIFF, struct.pack("16sH22x", device.encode(), _IFF_TUN_NO_PI))
    # Only the program's own queue may drop a packet.
    namespace.ip(f"link set {device} txqueuelen 10000")
    return descriptor
