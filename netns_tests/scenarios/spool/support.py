"""Steps that the spool's scenarios have in common."""

import base64
import hashlib
import json
import os
import re
import uuid
from pathlib import Path
from typing import Any

import msgpack
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import padding, rsa

from netns_tests.harness import Lab, Master, Minion, wait_until
from netns_tests.harness.faults import Fault


def connected_minion(lab: Lab, *masters: Master, **options: Any) -> Minion:
    """One that notices a dead master quickly."""
    config = {"master_alive_interval": 1, **options.pop("config", {})}
    minion = lab.minion(masters=masters, config=config, **options)
    minion.log_level = "info"
    for master in masters:
        master.wait_start(minion)
    return minion


def spool_of(minion: Minion) -> Any:
    return minion.status().get("spool", {})


def waiting(minion: Minion, *options: str) -> Any:
    """The rows of `holdfast spool list`."""
    return json.loads(minion.holdfast("spool", "list", "--json", *options).stdout)["messages"]


def wait_spooled(minion: Minion, messages: int) -> None:
    wait_until(lambda: spool_of(minion).get("messages") == messages, f"{messages} in the spool")


def cut_off(lab: Lab, master: Master, minion: Minion) -> Fault:
    """Returns once the minion knows."""
    fault = lab.refuse(master, source=minion)
    fault.wait_hit()

    def noticed() -> bool:
        states = {row["name"]: row["state"] for row in minion.status()["masters"]}
        return states[master.address] in ("connecting", "waiting", "standby")

    wait_until(noticed, f"{minion} to miss {master.name}")
    return fault


class HeldJob:
    """A running command that ends when the test says so."""

    def __init__(self, master: Master, minion: Minion, then: str = "echo done") -> None:
        stem = minion.root / uuid.uuid4().hex
        self._runs, self._gate = stem.with_suffix(".runs"), stem.with_suffix(".gate")
        os.mkfifo(self._gate)
        self.command = f"echo run >> {self._runs}; cat {self._gate}; {then}"
        self.jid = master.publish(minion, "cmd.run", self.command)
        # The shell makes the file before it writes the line.
        wait_until(lambda: self._runs.exists() and self.runs, "the job to start")

    def release(self) -> None:
        self._gate.write_text("")

    @property
    def runs(self) -> int:
        return len(self._runs.read_text().splitlines())


def leave_result(
    minion: Minion, master: Master, jid: str, returned: Any = "done", fun: str | None = "cmd.run"
) -> None:
    """Write a result file, as the process of a job that the ledger does not know would."""
    load: dict[str, Any] = {"cmd": "_return", "jid": jid, "fun_args": ["true"]} | (
        {"fun": fun} if fun else {}
    )
    load |= {"return": returned, "retcode": 0, "success": True}
    draft = minion.host.path(minion.state_dir / "results" / f"{uuid.uuid4().hex}.tmp")
    content = {"version": 1, "job": None, "master": master.address, "load": load}
    draft.write_bytes(msgpack.packb(content))
    draft.rename(draft.with_suffix(".result"))


def bytes_taken_by(master: Master, minion: Minion) -> int:
    """How much the master's kernel has acknowledged on the minion's open connections."""
    shown = minion.host.run("ss", "-tin", "dst", master.address).stdout
    return sum(map(int, re.findall(r"bytes_acked:(\d+)", shown)))


def files_under(directory: Path) -> list[Path]:
    return [path for path in directory.rglob("*") if path.is_file()]


def _canonical(value: Any) -> Any:
    if isinstance(value, dict):
        return {_canonical(key): _canonical(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_canonical(item) for item in value]
    return value.encode() if isinstance(value, str) else value


def verify_signature(minion: Minion, load: Any) -> None:
    """Raises unless the load on the master's bus is signed as docs/reference/events.md says."""
    if load["cmd"] == "_return":
        kind, subject = "return", load["jid"]
        content = [load["return"], load["retcode"], load["success"]]
    else:
        kind, subject, content = "event", load["tag"], load["data"]
    field = load["holdfast"]
    digest = hashlib.sha256(msgpack.packb(_canonical(content))).hexdigest()
    covered = ["holdfast-1", kind, minion.id, subject, field["uid"], field["time"], digest]
    key: Any = serialization.load_pem_public_key(minion.public_key().encode())
    scheme = (padding.PKCS1v15(), hashes.SHA256()) if isinstance(key, rsa.RSAPublicKey) else ()
    signature = base64.b64decode(field["sig"])
    key.verify(signature, msgpack.packb(_canonical(covered)), *scheme)
