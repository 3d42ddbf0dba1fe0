"""What the link's scenarios share."""

import re
import subprocess
import threading
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import pytest

from netns_tests.harness import RELEASES, Lab, Master, Minion, wait_until

BOTH_TRANSPORTS = ["zeromq", "tcp"]
TCP_IN_THE_MATRIX = ["zeromq", pytest.param("tcp", marks=pytest.mark.long)]
WS = pytest.param("ws", marks=pytest.mark.long)
WS_RELEASES = [release for release in RELEASES if not release.startswith("3006.")]
DETECT = pytest.param("detect", marks=pytest.mark.long)

_CHANGE = re.compile(r"\] (Connected|Disconnected) (?:to|from) master (\S+) .*?\((\w+)\)")


def connected_minion(
    lab: Lab,
    masters: Sequence[Master],
    link: Mapping[str, Any] | None = None,
    hosts: Mapping[str, str] | None = None,
    **config: Any,
) -> Minion:
    """A minion that probes every second, once the first of its masters has seen it start."""
    minion = lab.minion(
        masters=masters,
        config={"master_alive_interval": 1, **config},
        toml={"link": link or {}},
        hosts=dict(hosts or {}),
    )
    masters[0].wait_start(minion)
    return minion


def changes(minion: Minion) -> list[tuple[str, str, str]]:
    """Each connect and disconnect so far, as (kind, master, reason). They must alternate."""
    found = [(kind.lower(), *rest) for kind, *rest in _CHANGE.findall(minion.log.text())]
    for name in {master for _, master, _ in found}:
        kinds = [kind for kind, master, _ in found if master == name]
        assert set(kinds[::2]) == {"connected"}, found
        assert set(kinds[1::2]) <= {"disconnected"}, found
    return found


def wait_changes(minion: Minion, count: int) -> list[tuple[str, str, str]]:
    return wait_until(
        lambda: found if len(found := changes(minion)) >= count else None,
        f"{count} connects and disconnects",
    )


def connections(minion: Minion, master: Master, port: int | None = None) -> int:
    """Counted at the minion: a shared master also keeps those of earlier tests."""
    return sum(peer == master.address for _, _, peer, _ in minion.host.connections(port))


def starts(master: Master, minion: Minion) -> int:
    return len(master.events.matching(f"salt/minion/{minion}/start"))


def sign_ins(master: Master, minion: Minion) -> int:
    return len(master.events.matching("salt/auth", where=lambda data: data["id"] == minion.id))


def assert_never_left(master: Master, minion: Minion) -> None:
    assert master.ping(minion)
    assert [kind for kind, _, _ in changes(minion)] == ["connected"]
    assert starts(master, minion) == 1


def certificate(
    directory: Path, name: str, authority: Mapping[str, str] | None = None, names: str = ""
) -> dict[str, str]:
    """Returns Salt's `ssl` options for a new certificate."""
    files = {"keyfile": f"{directory}/{name}.key", "certfile": f"{directory}/{name}.crt"}
    command = ["openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256"]
    command += ["-noenc", "-subj", f"/CN={name}", "-keyout", files["keyfile"]]
    command += ["-out", files["certfile"]]
    if authority:
        command += ["-CA", authority["certfile"], "-CAkey", authority["keyfile"]]
        files["ca_certs"] = authority["certfile"]
    # From 3.13 on, Python refuses a certificate that does not say what it is for.
    use = "basicConstraints=CA:FALSE" if authority else "keyUsage=keyCertSign,digitalSignature"
    command += ["-addext", use]
    if names:
        command += ["-addext", f"subjectAltName={names}"]
    subprocess.run(command, check=True, capture_output=True)
    return files


def tls_master(lab: Lab, transport: str, release: str) -> tuple[Master, dict[str, str]]:
    """A master certified as salt.example, and the `ssl` options of a minion that it lets in."""
    authority = certificate(lab.directory, "authority")
    server = certificate(lab.directory, "server", authority, "DNS:salt.example,IP:127.0.0.1")
    config = {"ssl": {**server, "cert_reqs": "CERT_REQUIRED"}, "worker_pools_enabled": False}
    master = lab.master(release=release, transport=transport, config=config)
    return master, certificate(lab.directory, "client", authority)


class Counter:
    """A job that leaves a line each time it runs."""

    def __init__(self, minion: Minion) -> None:
        self._path = Path(minion.root / "counter")
        self._path.touch()
        self.command = f"echo ran >> {self._path}"

    def runs(self) -> int:
        return len(self._path.read_text().splitlines())


class Pings:
    """Pings without a pause while the block lasts. At its end, every one must be answered."""

    def __init__(self, master: Master, minion: Minion, pause: float = 0.1) -> None:
        self._master, self._minion, self._pause = master, minion, pause
        self._jids: list[str] = []
        self._done = threading.Event()
        self._thread = threading.Thread(target=self._publish)

    def _publish(self) -> None:
        while not self._done.wait(self._pause):
            self._jids.append(self._master.publish(self._minion, "test.ping"))

    def __enter__(self) -> "Pings":
        self._thread.start()
        return self

    def __exit__(self, failure: object, *_: object) -> None:
        if failure is None:
            wait_until(lambda: self._jids, "a first ping")
        self._done.set()
        self._thread.join()
        if failure is None:
            for jid in self._jids:
                assert self._master.wait_return(jid, self._minion)["return"] is True
