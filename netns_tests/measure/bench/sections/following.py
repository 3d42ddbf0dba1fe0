"""How soon `salt-run holdfast.wait` shows a result, for a job to 10,000 minions."""

import time
from collections.abc import Iterator

from netns_tests.harness import Lab, Master, Minion, key_pair
from netns_tests.harness.process import Process
from netns_tests.measure.bench import Row, progress
from netns_tests.scenarios.saltext.support import QUIET, departed_agent, extended_master

MINIONS = 10_000
RETURNED = 5_000  # before the command starts
POLL_SECONDS = 0.005


def measure(repeats: int) -> Iterator[Row]:
    with Lab() as lab:
        master = extended_master(lab, config=QUIET)
        agents = [departed_agent(lab, master, f"web{n}") for n in range(repeats)]
        others = [f"other{number:05}" for number in range(MINIONS - len(agents))]
        for name in others:
            (master.pki_dir / "minions" / name).write_text(key_pair("spare").public)
        jid = master.publish("*", "test.echo", "late", metadata={"holdfast": {"ttl": 3600}})
        progress(f"filing {RETURNED:,} results")
        for name in others[:RETURNED]:
            _file_result(master, jid, name)

        began = time.monotonic()
        command = master.start_cli("salt-run", "holdfast.wait", jid)
        first = _shown(command, others[RETURNED - 1], 0) - began
        command.log.wait("Still to come")
        late = [_late_agent(master, command, jid, agent) for agent in agents]
        note = "from the master's return event; 5,000 have returned, and the rest are away"
        yield Row("holdfast.wait on 10,000: a new result shown", "ms", late, limit=1000, note=note)
        yield Row("holdfast.wait on 10,000: start to first results", "ms", [first * 1000])

        progress("filing the rest")
        busy, mark = [], command.log.mark()
        for count, name in enumerate(others[RETURNED:], 1):
            filed = time.monotonic()
            _file_result(master, jid, name)
            if count % 500 == 0:
                busy.append((_shown(command, name, mark) - filed) * 1000)
                mark = command.log.mark()
        yield Row(
            "holdfast.wait on 10,000: the last of a burst of 500 shown", "ms", busy, limit=1000
        )
        assert command.wait() == 0, command.log.text()[-2000:]


def _file_result(master: Master, jid: str, minion: str) -> None:
    load = {"jid": jid, "id": minion, "fun": "test.echo", "fun_args": ["late"], "return": "late"}
    master.file_return({**load, "retcode": 0, "success": True})


def _late_agent(master: Master, command: Process, jid: str, agent: Minion) -> float:
    mark = command.log.mark()
    agent.start()
    shown = _shown(command, agent.id, mark)
    return (shown - master.events.wait(f"salt/job/{jid}/ret/{agent}").time) * 1000


def _shown(command: Process, minion: str, mark: int) -> float:
    deadline = time.monotonic() + 120
    while f"{minion} succeeded\n" not in command.log.text(mark):
        assert time.monotonic() < deadline, f"the result of {minion} was never shown"
        time.sleep(POLL_SECONDS)
    return time.monotonic()
