"""The fleet's view: what watching 10,000 connections costs a master, and listing them."""

import base64
import contextlib
import hashlib
import json
import random
import resource
import socket
import threading
import time
from collections.abc import Iterator
from typing import Any

import msgpack
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import padding

from netns_tests.harness import PUBLISH_PORT, Host, Lab, Master, key_pair, wait_until
from netns_tests.measure.bench import Row, progress
from netns_tests.scenarios.saltext.support import QUIET, extended_master, extension_pids

SIZE = 10_000
INTERVAL = 5.0
SAMPLE_SECONDS = 30
_STRIDE = 64
_HANDSHAKE = (b"\xff" + bytes(8) + b"\x7f\x03\x01NULL").ljust(64, b"\0")
_HANDSHAKE += b"\x04\x19\x05READY\x0bSocket-Type\0\0\0\x03SUB"


class StandIn:
    """An agent's subscription and its trail, and no more: 10,000 daemons would not fit here."""

    def __init__(self, name: str, host: Host, master: Master) -> None:
        self.name, self.is_silent = name, False
        self._secret, self._sent = random.randbytes(16), len(_HANDSHAKE)
        self.socket = host.open_socket()
        self.socket.connect((master.address, PUBLISH_PORT))
        self.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.socket.sendall(_HANDSHAKE)
        self.socket.recv(len(_HANDSHAKE), socket.MSG_WAITALL)  # the publisher's is as long
        self.step(300 + random.randrange(1024))

    def step(self, least: int = 31) -> None:
        stretch = (self._sent + least) // _STRIDE
        mark = next(m for m in map(self._mark, (stretch, stretch + 1)) if m >= self._sent + least)
        body = b"\x03PAD".ljust(mark - self._sent - 9, b"\0")
        self.socket.sendall(b"\x06" + len(body).to_bytes(8, "big") + body)
        self._sent = mark

    def _mark(self, stretch: int) -> int:
        pick = hashlib.sha256(b"%b%d" % (self._secret, stretch)).digest()[0]
        return stretch * _STRIDE + pick % _STRIDE

    def hello(self) -> dict[str, Any]:
        """As from behind a NAT, which is the dearer case."""
        trail = {"secret": self._secret.hex(), "bytes": self._sent, "address": "192.0.2.1"}
        data = {"id": self.name, "run": self.name, "sequence": 1, "reason": "startup"}
        data |= {"version": "0.2.0", "salt_version": "3008.7", "probe_interval": INTERVAL}
        return {**data, "trail": trail, "fleet": {"fleet_size": SIZE, "workers": 2}}


def measure(repeats: int) -> Iterator[Row]:
    _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
    with Lab() as lab, contextlib.ExitStack() as undo:
        master = extended_master(lab, config=QUIET)
        names = [f"web{number:05}" for number in range(SIZE)]
        for name in names:
            (master.pki_dir / "minions" / name).write_text(key_pair("fleet").public)
        fleet: list[StandIn] = []
        undo.enter_context(_probing(fleet))
        progress(f"connecting {SIZE:,}")
        _connect(names, lab.host("fleet"), master, fleet)
        wait_until(lambda: _count(master, "up") == SIZE, "all to be up")
        time.sleep(5 * INTERVAL)  # until every connection is known for sure

        progress("watching")
        cores = [_cores(extension_pids(master)) for _ in range(repeats)]
        yield Row(f"the extension's CPU, watching {SIZE:,}", "cores", cores, limit=0.5)
        progress("listing")
        seconds = [_seconds(master.runner, "holdfast.minions") for _ in range(repeats)]
        yield Row(f"holdfast.minions lists {SIZE:,}", "s", seconds, limit=2)
        for name, arguments in (("as a table", ()), ("as JSON", ("--out=json",))):
            command = ("salt-run", "holdfast.minions", *arguments)
            ours = [_seconds(master.cli, *command) for _ in range(repeats)]
            idle = [_seconds(master.cli, "salt-run", "test.arg") for _ in range(repeats)]
            yield Row(f"the same by salt-run, {name}", "s", ours, {"salt-run test.arg": idle})
        yield Row("a tenth falls silent, to all shown down", "s", [_lose(master, fleet)], limit=60)


def _connect(names: list[str], host: Host, master: Master, fleet: list[StandIn]) -> None:
    key: Any = serialization.load_pem_private_key(key_pair("fleet").private.encode(), None)
    for name in names:
        fleet.append(StandIn(name, host, master))
        tag, data, now = f"holdfast/minion/{name}/hello", fleet[-1].hello(), int(time.time())
        digest = hashlib.sha256(_canonical(data)).hexdigest()
        text = _canonical(["holdfast-1", "event", name, tag, name, now, digest])
        signature = base64.b64encode(key.sign(text, padding.PKCS1v15(), hashes.SHA256())).decode()
        proof = {"version": 1, "uid": name, "time": now, "digest": digest, "sig": signature}
        master.fire(tag, {"id": name, "data": data, "holdfast": proof})


def _canonical(value: Any) -> bytes:
    packed: bytes = msgpack.packb(msgpack.unpackb(msgpack.packb(value), raw=True))
    return packed


@contextlib.contextmanager
def _probing(fleet: list[StandIn]) -> Iterator[None]:
    over, slices = threading.Event(), 50

    def probe() -> None:
        began, turn = time.monotonic(), 0
        while not over.wait(began + (turn := turn + 1) * INTERVAL / slices - time.monotonic()):
            for one in fleet[turn % slices :: slices]:
                if not one.is_silent:
                    one.step()

    thread = threading.Thread(target=probe)
    thread.start()
    try:
        yield
    finally:
        over.set()
        thread.join()
        for one in fleet:
            one.socket.close()


def _count(master: Master, state: str) -> int:
    time.sleep(0.5)
    return int(master.runner("holdfast.status")["minions"]["states"][state])


def _cores(pids: list[int]) -> float:
    def used() -> float:
        # Each process's CPU clock, as clock_getcpuclockid() makes it.
        return sum(time.clock_gettime(~pid << 3 | 2) for pid in pids)

    before = used()
    time.sleep(SAMPLE_SECONDS)
    return (used() - before) / SAMPLE_SECONDS


def _seconds(call: Any, *arguments: str) -> float:
    began = time.monotonic()
    call(*arguments)
    return time.monotonic() - began


def _lose(master: Master, fleet: list[StandIn]) -> float:
    assert not master.events.matching("holdfast/minion/*/down"), "a false alarm"
    lost, began = random.sample(fleet, SIZE // 10), time.monotonic()
    for one in lost:
        one.is_silent = True
    last = master.events.wait("holdfast/minion/*/down", count=len(lost))
    shown = master.cli("salt-run", "holdfast.minions", "state=down", "--out=json").stdout
    assert set(json.loads(shown)) == {one.name for one in lost}
    return last.time - began
