"""A minion: holdfast or salt-minion, behind one interface."""

import json
import signal
import subprocess
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal

import yaml

from .host import Argument, Host
from .installed import DEFAULT_RELEASE, holdfast_binary, salt_program
from .keys import key_pair
from .process import Process, freeze_all, signal_all

Kind = Literal["holdfast", "salt"]


class Minion:
    """Stands for its id in text.

    `config` (Salt's `minion` file) and `toml` (holdfast.toml) are written out at each start.
    They, `kind`, `env` and `log_level` may be changed between starts.
    """

    def __init__(
        self, host: Host, name: str, minion_id: str, kind: Kind, release: str | None
    ) -> None:
        self.host = host
        self.id = minion_id
        self.kind = kind
        self.release = release or DEFAULT_RELEASE
        self.root = host.directory / ("root" if host.name == name else name)
        self.config_dir = self.root / "etc/salt"
        self.pki_dir = self.config_dir / "pki/minion"
        self.state_dir = self.root / "var/lib/holdfast"
        self.log = host.log(minion_id)
        self.log_level = "debug" if kind == "holdfast" else "info"
        self.env: dict[str, str] = {}
        self.config: dict[str, Any] = {
            "id": minion_id,
            "root_dir": str(self.root),
            "pki_dir": "/etc/salt/pki/minion",
            "enable_gpu_grains": False,
            "enable_fqdns_grains": False,
        }
        python = salt_program("python", release) if release else "/nonexistent/python"
        self.toml: dict[str, Any] = {"worker": {"python": str(python)}}
        self.config_dir.mkdir(parents=True)
        self._process: Process | None = None

    def __str__(self) -> str:
        return self.id

    @property
    def address(self) -> str:
        return self.host.address

    @property
    def process(self) -> Process:
        assert self._process, f"{self} was never started"
        return self._process

    @property
    def pid(self) -> int:
        return self.process.pid

    @property
    def running(self) -> bool:
        return self._process is not None and self._process.running

    def write_config(self) -> None:
        self.host.write(self.config_dir / "minion", yaml.safe_dump(self.config, sort_keys=False))
        lines = [f"{key} = {_toml(value)}\n" for key, value in self.toml.items()]
        self.host.write(self.config_dir / "holdfast.toml", "".join(lines))

    def command(self) -> list[Argument]:
        options: list[Argument] = ["-c", self.config_dir, "-l", self.log_level]
        if self.kind == "holdfast":
            return [holdfast_binary(), "run", *options]
        return [salt_program("salt-minion", self.release), *options]

    def start(self, *wrapper: Argument) -> None:
        """Returns at once: follow with Master.wait_start() or wait_ping().

        `wrapper` is a command to run it under, such as `prlimit --nofile=128`.
        """
        assert not self.running, f"{self} is running already"
        self.write_config()
        self._process = self.host.spawn(*wrapper, *self.command(), log=self.id, env=self.env)

    def stop(self) -> int:
        """SIGTERM. Returns the exit status."""
        return self.process.stop()

    def kill(self) -> None:
        """SIGKILL the daemon. holdfast's jobs live on; to end them too, use host.kill_all()."""
        if self.kind == "holdfast":
            self.process.kill()
        else:
            self.process.kill_family()

    def restart(self) -> None:
        self.stop()
        self.start()

    def freeze(self) -> None:
        freeze_all(self.process.family())

    def thaw(self) -> None:
        signal_all(self.process.family(), signal.SIGCONT)

    def set_clock(self, offset: str) -> None:
        """Put its wall clock off by, say, "-2h": from the next start on, and after that at once."""
        (library,) = Path("/usr/lib").glob("*/faketime/libfaketimeMT.so.1")
        self.host.write(self.root / "clock", offset)
        self.env.update(
            LD_PRELOAD=str(library),
            FAKETIME_TIMESTAMP_FILE=str(self.root / "clock"),
            FAKETIME_NO_CACHE="1",
            FAKETIME_DONT_FAKE_MONOTONIC="1",
            ASAN_OPTIONS="verify_asan_link_order=0",
        )

    def use_key(self, name: str) -> None:
        key_pair(name).install(self.pki_dir, "minion")

    def public_key(self) -> str:
        return (self.pki_dir / "minion.pub").read_text()

    def trust_signer(self, name: str = "signer") -> None:
        """Turn on verify_master_pubkey_sign, from the next start on. See Master.sign_key_with()."""
        (self.pki_dir / "master_sign.pub").write_text(key_pair(name).public)
        self.config["verify_master_pubkey_sign"] = True

    def holdfast(self, *args: Argument, check: bool = True) -> subprocess.CompletedProcess[str]:
        """Run `holdfast ARGS -c DIR`."""
        command = [holdfast_binary(), *args, "-c", self.config_dir]
        return self.host.run(*command, check=check, env=self.env)

    def status(self) -> Any:
        """`holdfast status --json`; empty when no daemon answers."""
        done = self.holdfast("status", "--json", check=False)
        return {} if done.returncode == 3 else json.loads(done.stdout)

    def salt_call(self, *args: Argument, check: bool = True) -> subprocess.CompletedProcess[str]:
        program = salt_program("salt-call", self.release)
        return self.host.run(program, "-c", self.config_dir, *args, check=check, env=self.env)


def _toml(value: Any) -> str:
    if isinstance(value, Mapping):
        pairs = (f"{json.dumps(key)} = {_toml(item)}" for key, item in value.items())
        return "{ " + ", ".join(pairs) + " }"
    if isinstance(value, list | tuple):
        return "[" + ", ".join(map(_toml, value)) + "]"
    return json.dumps(value, ensure_ascii=False, default=str)
