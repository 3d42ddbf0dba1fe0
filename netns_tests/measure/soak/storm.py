"""Random faults, kills and reloads under a stream of jobs.

The seed fixes the sequence of faults; what is in flight when each strikes depends on timing.
"""

import collections
import contextlib
import os
import random
import re
import signal
import time
from collections.abc import Callable
from typing import Any

from netns_tests.harness import PUBLISH_PORT, REQUEST_PORT, Fault, Lab, Master, wait_until

_CHANGE = re.compile(
    r"\] (?:(Connected|Disconnected) (?:to|from) master (\S+)|holdfast \S+ is starting)"
)
_CRASH = "Sanitizer|runtime error|broken invariant|terminate called"


def _output(returned: Any) -> str:
    """What the job's command printed, or else why it did not."""
    if isinstance(returned, dict):
        (state,) = returned.values()
        return str(state["changes"].get("stdout", state["comment"]))
    return str(returned)


class Storm:
    """Two masters by name, with failover and failback, and one minion."""

    def __init__(self, lab: Lab, seed: int, transport: str) -> None:
        self._lab = lab
        self._dice = random.Random(seed)
        self._masters = [lab.master(name, transport=transport) for name in "ab"]
        self._minion = lab.minion(
            config={
                "master": list(self._hosts()),
                "master_type": "failover",
                "master_failback": True,
                "master_failback_interval": 1,
                "master_alive_interval": 1,
                "job_ack_event": True,
            },
            toml={
                "link": {
                    "renew_interval": 10,
                    "worker_probe_interval": 2,
                    "worker_probe_timeout": 3,
                }
            },
            hosts=self._hosts(),
            release=self._masters[0].release,
        )
        self._counter = self._minion.root / "counter"
        self._counter.touch()
        self._jobs: list[tuple[str, list[Any]]] = []  # jid and call, by number

    def run(self, minutes: float) -> str:
        faults: list[Callable[[Master], None]] = [
            self._black_hole,
            self._refusal,
            self._dropped_flows,
            self._frozen_master,
            self._key_rotation,
            self._master_restart,
            self._master_move,
            self._minion_move,
            self._daemon_kill,
            self._daemon_restart,
            self._worker_kill,
            self._reload,
        ]
        struck: collections.Counter[str] = collections.Counter()
        end = time.monotonic() + 60 * minutes
        while time.monotonic() < end:
            master = self._answering_master()
            fault = self._dice.choice(faults)
            self._stream(self._dice.random())
            fault(master)
            struck[fault.__name__.strip("_").replace("_", " ")] += 1
        self._answering_master()
        self._check_log()
        return f"{struck.total()} faults: {dict(struck)}\n{self._check_jobs()}"

    def _hosts(self) -> dict[str, str]:
        return {f"{master.name}.example": master.address for master in self._masters}

    def _answering_master(self) -> Master:
        def answering() -> Master | None:
            assert self._minion.running, "the daemon has ended by itself"
            return next((each for each in self._masters if each.ping(self._minion, 1)), None)

        return wait_until(answering, "the minion to answer again")

    def _stream(self, seconds: float, but: Master | None = None) -> None:
        """Publish on the masters that can, now and then repeating a job under its jid."""
        # Not the seeded dice: how many jobs fit in the time must not change the next fault.
        dice = random.Random(len(self._jobs))
        end = time.monotonic() + seconds
        while time.monotonic() < end:
            master = dice.choice([each for each in self._masters if each is not but])
            if self._jobs and dice.random() < 0.2:
                jid, call = dice.choice(self._jobs[-20:])
                master.publish(self._minion, *call, jid=jid)
            else:
                number, pause = len(self._jobs), dice.choice([0, 0, 0.1, 2])
                command = f"echo {number} >> {self._counter}; sleep {pause}; echo {number} $$"
                state = ["state.single", "cmd.run", command, {"__kwarg__": True, "queue": True}]
                calls: list[list[Any]] = [["cmd.run", command], ["cmd.shell", command], state]
                (call,) = dice.choices(calls, weights=[90, 9, 1])
                self._jobs.append((master.publish(self._minion, *call), call))
            time.sleep(0.1)

    def _endure(self, fault: Fault) -> None:
        with fault:
            self._stream(self._dice.uniform(0.5, 6))

    def _any_port(self) -> int | None:
        return self._dice.choice([None, PUBLISH_PORT, REQUEST_PORT])

    def _black_hole(self, master: Master) -> None:
        self._endure(self._lab.blackhole(master, source=self._minion, port=self._any_port()))

    def _refusal(self, master: Master) -> None:
        self._endure(self._lab.refuse(master, source=self._minion, port=self._any_port()))

    def _dropped_flows(self, master: Master) -> None:
        # A failback may have left no flow to drop.
        with contextlib.suppress(AssertionError):
            self._endure(self._lab.drop_established(master, source=self._minion))

    def _frozen_master(self, master: Master) -> None:
        master.freeze(self._dice.choice(["all", "workers", "queue", "publisher"]))
        self._stream(self._dice.uniform(0.5, 8), but=master)
        master.thaw()

    def _key_rotation(self, master: Master) -> None:
        master.rotate_key()

    def _master_restart(self, master: Master) -> None:
        master.kill()
        self._stream(self._dice.uniform(0, 3), but=master)
        master.start()

    def _master_move(self, master: Master) -> None:
        master.renumber()
        self._minion.host.set_hosts(self._hosts())

    def _minion_move(self, _: Master) -> None:
        self._minion.host.renumber()

    def _daemon_kill(self, _: Master) -> None:
        self._minion.kill()
        self._minion.start()

    def _daemon_restart(self, _: Master) -> None:
        assert self._minion.stop() == 0, "the daemon did not stop cleanly"
        self._minion.start()

    def _worker_kill(self, _: Master) -> None:
        for worker in self._minion.status()["workers"]:
            if worker["pid"]:
                with contextlib.suppress(ProcessLookupError):
                    os.kill(worker["pid"], signal.SIGKILL)

    def _reload(self, _: Master) -> None:
        config = self._minion.config
        config["master_alive_interval"] = self._dice.choice([0.5, 1, 2])
        config["master_type"] = self._dice.choice(["failover", "failover", "str"])
        self._dice.shuffle(config["master"])
        self._minion.write_config()
        self._minion.holdfast("reload")

    def _check_log(self) -> None:
        assert not (crashes := self._minion.log.lines(_CRASH)), crashes
        connected: set[str] = set()
        for kind, master in _CHANGE.findall(self._minion.log.text()):
            assert not kind or (master in connected) == (kind == "Disconnected"), (
                f"connect and disconnect do not alternate for {master}"
            )
            connected = connected ^ {master} if kind else set()

    def _results(self) -> dict[str, set[str]]:
        """From bus and cache: a master that is killed between the two never fills its cache."""
        results: dict[str, set[str]] = {jid: set() for jid, _ in self._jobs}
        for master in self._masters:
            for event in master.events.matching("salt/job/*/ret/*"):
                if event.data["jid"] in results:
                    results[event.data["jid"]].add(_output(event.data["return"]))
            for jid, returns in results.items():
                returns.update(
                    _output(each["return"]) for each in master.cached_returns(jid).values()
                )
        return results

    def _check_jobs(self) -> str:
        # With both connected, whatever is owed to either can be delivered.
        self._minion.config["master_type"] = "str"
        self._minion.write_config()
        self._minion.holdfast("reload")

        def at_rest() -> bool:
            status = self._minion.status()
            busy = any(status["jobs"][state] for state in ("running", "queued", "held", "parked"))
            return not busy and not status["spool"]["messages"]

        wait_until(at_rest, "every job to end and be delivered", timeout=600)
        runs = collections.Counter(map(int, self._counter.read_text().split()))
        assert runs, "no job ran"
        assert not (twice := [number for number, count in runs.items() if count > 1]), (
            f"jobs {twice} ran twice"
        )
        acknowledged = {
            event.data["data"]["jid"]
            for master in self._masters
            for event in master.events.matching(f"salt/job/*/ack/{self._minion}")
        }
        failed, by_jid = 0, self._results()
        for number, (jid, _) in enumerate(self._jobs):
            if number in runs or jid in acknowledged:
                results = by_jid[jid]
                assert len(results) == 1, f"job {jid} has {results}: {self._minion.log.lines(jid)}"
                (result,) = results
                # No job's own process is killed here.
                assert not result.startswith("The job was lost"), f"job {jid}: {result}"
                failed += not result.startswith(f"{number} ")
        return (
            f"{len(self._jobs)} jobs were published, to masters connected or not; {len(runs)} ran, "
            f"none twice; each that arrived has one result, none lost and {failed} a failure"
        )
