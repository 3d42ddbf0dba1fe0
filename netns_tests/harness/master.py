"""An unmodified salt-master."""

import contextlib
import os
import re
import shutil
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any
from unittest import SkipTest

import yaml

from .client import Client
from .events import Event, Events
from .host import Argument, Host
from .installed import salt_program
from .keys import key_pair
from .minion import Minion
from .process import Process, freeze_all, process_title, signal_all
from .waiting import DEADLINE, wait_until

PUBLISH_PORT = 4505
REQUEST_PORT = 4506

# How Salt titles the processes that can be frozen apart.
_ROLES = {
    "all": r"",
    "workers": r"MWorker-",
    "queue": r"MWorkerQueue|PoolRouter",
    "publisher": r"(?<!Master)PubServerChannel",
}
_KEY_DIRECTORIES = {
    "accepted": "minions",
    "pending": "minions_pre",
    "rejected": "minions_rejected",
    "denied": "minions_denied",
}


class Master:
    """`config` is written out at each start. A `minion` argument is a Minion or its id."""

    def __init__(
        self, host: Host, release: str, transport: str, pythonpath: Sequence[Path]
    ) -> None:
        self.host = host
        self.name = host.name
        self.release = release
        self.root = host.directory
        self.config_dir = self.root / "etc/salt"
        self.pki_dir = self.config_dir / "pki/master"
        self.cache_dir = self.root / "var/cache/salt/master"
        self.file_root = self.root / "srv/salt"
        self.pillar_root = self.root / "srv/pillar"
        self.log = host.log("salt-master")
        self.env = {"PYTHONPATH": os.pathsep.join(map(str, pythonpath))} if pythonpath else {}
        self.config: dict[str, Any] = {
            "id": self.name,
            "root_dir": str(self.root),
            "pki_dir": "etc/salt/pki/master",
            "sock_dir": "run",
            "file_roots": {"base": [str(self.file_root)]},
            "pillar_roots": {"base": [str(self.pillar_root)]},
            "log_level": "info",
            "log_level_logfile": "quiet",
            "log_fmt_console": "%(asctime)s.%(msecs)03d %(levelname)s %(message)s",
            "worker_threads": 2,
            "loop_interval": 1,  # how soon a key rotation takes effect
            "enable_gpu_grains": False,
            "enable_fqdns_grains": False,
            "transport": transport,
        }
        for directory in (self.file_root, self.pillar_root, self.pki_dir / "minions"):
            directory.mkdir(parents=True)
        self.events = Events(self.root / "run/master_event_pub.ipc")
        self._process: Process | None = None
        self._client: Client | None = None
        self._client_config = ""
        self._met: set[str] = set()
        self._exact_ids = 0
        # Its own look-ups must not suffer from the faults of a test.
        host.set_nameservers("127.0.0.1")
        self.use_key("master")

    @property
    def address(self) -> str:
        return self.host.address

    @property
    def process(self) -> Process:
        assert self._process, f"{self.name} was never started"
        return self._process

    @property
    def running(self) -> bool:
        return self._process is not None and self._process.running

    # Going from one test to the next

    def makeup(self) -> object:
        """All that clear() cannot put back."""
        keys = {path.name: path.read_bytes() for path in self.pki_dir.glob("master*.pem")}
        config = yaml.safe_dump(self.config), self._client_config
        return self.running, config, keys, dict(self.env), len(self.host.addresses), self._exact_ids

    def clear(self) -> None:
        for root in (self.file_root, self.pillar_root):
            for path in root.iterdir():
                shutil.rmtree(path) if path.is_dir() else path.unlink()
        self.log.path.write_text("")
        self.events.clear()

    def meet(self, minion: Minion, exact_id: bool) -> None:
        assert minion.id not in self._met, f"{self.name} has had a minion of the id {minion}"
        self._met.add(minion.id)
        self._exact_ids += exact_id

    def forget(self, minion: Minion) -> None:
        self.remove_key(minion)
        self.events.forget(minion.id)

    # Starting and stopping

    def start(self) -> None:
        if self.release.startswith("3006.") and sys.version_info >= (3, 13):
            raise SkipTest("on Python 3.13, Salt 3006's own client gets no answer")
        with self._closed_to_others() if self._jams_at_start() else contextlib.nullcontext():
            self._spawn()
            self.wait_ready()

    def _jams_at_start(self) -> bool:
        """Whether a request before a worker listens may jam it for good: see docs/fleet.md."""
        pooled = self.release.startswith("3008.") and self.config.get("worker_pools_enabled", True)
        return bool(pooled) and self.config["transport"] == "tcp"

    @contextlib.contextmanager
    def _closed_to_others(self) -> Iterator[None]:
        refusal = f"iif != lo tcp dport {self._request_port} reject with tcp reset"
        chain = f"chain input {{ type filter hook input priority 0; {refusal}; }}"
        self.host.run("nft", "-f", "-", input=f"table inet starting {{\n{chain}\n}}\n")
        try:
            yield
        finally:
            self.host.run("nft", "delete", "table", "inet", "starting")

    @property
    def _request_port(self) -> int:
        return int(self.config.get("ret_port", REQUEST_PORT))

    def _spawn(self) -> None:
        text = yaml.safe_dump(self.config, sort_keys=False)
        (self.config_dir / "master").write_text(text)
        program = salt_program("salt-master", self.release)
        self._process = self.host.spawn(
            program, "-c", self.config_dir, log="salt-master", env=self.env
        )
        if not (self._client and self._client.running and text == self._client_config):
            if self._client:
                self._client.close()
            python = salt_program("python", self.release)
            self._client = Client(self.host, python, self.config_dir / "master", self.env)
            self._client_config = text

    def wait_ready(self) -> None:
        """Until a worker has answered, and the event bus is being heard."""

        def listening() -> bool:
            assert self.process.running, f"{self.name} has exited:\n{self.log.text()[-3000:]}"
            port = self._request_port
            return self.events.connected and self.host.knock("127.0.0.1", port) == "open"

        wait_until(listening, f"{self.name} to listen")
        if self._jams_at_start():
            wait_until(self._workers_listen, f"the workers of {self.name} to listen")
        self._ask("wait_for_worker", timeout=DEADLINE)

    def _workers_listen(self) -> bool:
        def accepts(path: Path) -> bool:
            with socket.socket(socket.AF_UNIX) as probe:
                return probe.connect_ex(str(path)) == 0

        pools = list(self.root.glob("run/workers-*.ipc"))
        return bool(pools) and all(map(accepts, pools))

    def stop(self) -> None:
        """SIGTERM, as a service manager would; then SIGKILL for whatever is left."""
        self.thaw()
        with contextlib.suppress(subprocess.TimeoutExpired):
            self.process.stop(timeout=30)
        self.kill()

    def kill(self) -> None:
        """SIGKILL every process. The kernel closes their sockets."""
        self.process.kill_family()
        wait_until(lambda: not self.events.connected, "the event bus to close")

    def restart(self) -> None:
        self.stop()
        self.start()

    def renumber(self, address: str | None = None) -> str:
        """Move to a new address while running. The old one falls silent."""
        return self.host.renumber(address)

    def pids(self, role: str = "all") -> list[int]:
        """`role` is "all", "workers", "queue" (requests' way to the workers) or "publisher"."""
        return [p for p in self.process.family() if re.search(_ROLES[role], process_title(p))]

    def freeze(self, role: str = "all") -> None:
        freeze_all(self.pids(role))

    def thaw(self) -> None:
        signal_all(self.pids(), signal.SIGCONT)

    def close(self) -> None:
        self.events.close()
        if self._client:
            self._client.close()

    # What it serves

    def write_files(self, files: Mapping[str, str]) -> None:
        """Put files under salt://."""
        for name, text in files.items():
            (self.file_root / name).parent.mkdir(parents=True, exist_ok=True)
            (self.file_root / name).write_text(text)

    def set_pillar(self, pillar: Mapping[str, Any] | str) -> None:
        """Give every minion this pillar: data, or the text of an SLS file."""
        text = pillar if isinstance(pillar, str) else "#!yaml\n" + yaml.safe_dump(dict(pillar))
        self.host.write(self.pillar_root / "common.sls", text)
        self.host.write(self.pillar_root / "top.sls", "base:\n  '*': [common]\n")

    # Keys

    def use_key(self, name: str) -> None:
        """Take the key pair of this name, from the next start on."""
        key_pair(name).install(self.pki_dir, "master")

    def sign_key_with(self, name: str = "signer") -> None:
        """Turn on master_sign_pubkey, from the next start on. See Minion.trust_signer()."""
        key_pair(name).install(self.pki_dir, "master_sign")
        self.config["master_sign_pubkey"] = True

    def preaccept(self, minion: Minion) -> None:
        (self.pki_dir / "minions" / minion.id).write_text(minion.public_key())

    def remove_key(self, minion: Minion) -> None:
        """Unlike delete_key(), with no key rotation."""
        for directory in _KEY_DIRECTORIES.values():
            (self.pki_dir / directory / minion.id).unlink(missing_ok=True)

    def key_states(self, minion: Minion | str) -> set[str]:
        """Any of "accepted", "pending", "rejected" and "denied"."""
        return {
            state
            for state, directory in _KEY_DIRECTORIES.items()
            if (self.pki_dir / directory / str(minion)).exists()
        }

    def wait_key(self, minion: Minion | str, state: str) -> None:
        wait_until(lambda: state in self.key_states(minion), f"the key of {minion} to be {state}")

    def accept_key(self, minion: Minion | str) -> None:
        """3008 deletes a key before it stores it as accepted. A sign-in that comes in between
        files it as pending again, and then it has to be accepted once more."""

        def accepted() -> bool:
            self._ask("key", action="accept", name=str(minion), options={"include_rejected": True})
            return "pending" not in self.key_states(minion)

        wait_until(accepted, f"the key of {minion} to stay accepted")

    def reject_key(self, minion: Minion | str) -> None:
        self._revoke("reject", minion, include_accepted=True)

    def delete_key(self, minion: Minion | str) -> None:
        self._revoke("delete_key", minion)

    def rotate_key(self) -> None:
        """Have the master change its shared key, by deleting a spare minion's."""
        (self.pki_dir / "minions/spare").write_text(key_pair("spare").public)
        self.delete_key("spare")

    def _revoke(self, action: str, minion: Minion | str, **options: bool) -> None:
        """As `salt-key` does. Waits for the rotation that follows, or the next test gets it."""
        mark = self.events.mark()
        self._ask("key", action=action, name=str(minion), options=options)
        self.events.wait("key", since=mark, where=lambda data: data.get("rotate_aes_key"))

    # Jobs

    def publish(self, target: Any, fun: str | list[str], *args: Any, **options: Any) -> str:
        """Return the jid. Options are LocalClient.run_job's: tgt_type, kwarg, jid, metadata..."""
        target = target.id if isinstance(target, Minion) else target
        options.setdefault("timeout", 60)
        published = self._ask("publish", tgt=target, fun=fun, arg=args, **options)
        assert published, f"{self.name} has no accepted minion that matches {target!r}"
        return str(published["jid"])

    def broadcast(self, minion: Minion, jobs: Sequence[Sequence[str]]) -> None:
        """Hand jobs, each a function and its arguments, straight to the publisher: for floods."""
        common = {"tgt": minion.id, "tgt_type": "glob", "ret": "", "user": "root"}
        self.broadcast_loads([{**common, "fun": fun, "arg": arg} for fun, *arg in jobs])

    def broadcast_loads(self, loads: Sequence[Mapping[str, Any]]) -> None:
        """Each is a whole publish, less its jid. The master does not judge its target."""
        self._ask("broadcast", loads=loads)

    def wait_return(self, jid: str, minion: Minion | str, timeout: float = DEADLINE) -> Any:
        """The whole return: `return`, `retcode`, `success` and the rest."""
        return self.events.wait(f"salt/job/{jid}/ret/{minion}", timeout=timeout).data

    def job(self, minion: Minion | str, fun: str, /, *args: Any, **kwargs: Any) -> Any:
        """Run a function once, and give the whole return."""
        return self.wait_return(self.publish(minion, fun, *args, kwarg=kwargs), minion)

    def call(self, minion: Minion | str, fun: str, /, *args: Any, **kwargs: Any) -> Any:
        """Run a function once, and give its value."""
        return self.job(minion, fun, *args, **kwargs)["return"]

    def ping(self, minion: Minion | str, timeout: float = DEADLINE) -> bool:
        """Whether one test.ping is answered."""
        try:
            answer = self.wait_return(self.publish(minion, "test.ping"), minion, timeout)
        except TimeoutError:
            return False
        return answer["return"] is True

    def wait_ping(self, minion: Minion | str, timeout: float = DEADLINE) -> Event:
        """Ping again and again, until one of these pings is answered."""
        deadline = time.monotonic() + timeout
        mark = self.events.mark()
        jids: set[str] = set()
        while time.monotonic() < deadline:
            jids.add(self.publish(minion, "test.ping"))
            with contextlib.suppress(TimeoutError):
                return self.events.wait(
                    f"salt/job/*/ret/{minion}",
                    since=mark,
                    where=lambda data: data["jid"] in jids and data["return"] is True,
                    timeout=min(0.25 * len(jids), 1.5),
                )
        raise TimeoutError(f"{minion} answered no ping from {self.name} in {timeout:g} s")

    def wait_start(self, minion: Minion | str, since: int = 0) -> Event:
        """Wait for the start event. `since` is a value from events.mark()."""
        return self.events.wait(f"salt/minion/{minion}/start", since)

    def cached_returns(self, jid: str) -> dict[str, Any]:
        """What the job cache holds, by minion: `return` untrimmed, `retcode` and `success`."""
        returns: dict[str, Any] = self._ask("cached_returns", jid=jid)
        return returns

    def file_return(self, load: Mapping[str, Any]) -> None:
        """Give the master's job cache a return, as a worker does with one that it was sent."""
        self._ask("file_return", load=load)

    def runner(self, fun: str, /, *args: Any, **kwargs: Any) -> Any:
        """As `salt-run` does, without its start-up. One at a time: it holds up publish()."""
        return self._ask("runner", fun=fun, arg=args, kwarg=kwargs)

    def start_runner(self, fun: str, /, **kwargs: Any) -> str:
        """Have the master itself run it, as it does for salt-api. Returns the jid at once."""
        return str(self._ask("start_runner", fun=fun, kwarg=kwargs)["jid"])

    def fire(self, tag: str, data: Mapping[str, Any]) -> None:
        self._ask("fire", tag=tag, data=data)

    def cli(
        self, program: str, *args: Argument, check: bool = True
    ) -> subprocess.CompletedProcess[str]:
        """Run the real `salt`, `salt-run` or `salt-key`."""
        path = salt_program(program, self.release)
        return self.host.run(path, "-c", self.config_dir, *args, check=check, env=self.env)

    def start_cli(self, program: str, *args: Argument) -> Process:
        """The same in the background, with all that it prints in its log."""
        command = (salt_program(program, self.release), "-c", self.config_dir, *args)
        return self.host.spawn(*command, log=f"{program}-{len(self.host.logs)}", env=self.env)

    def _ask(self, method: str, **arguments: Any) -> Any:
        assert self._client, f"{self.name} was never started"
        return self._client.ask(method, **arguments)
