"""The daemon and the worker are killed at random moments under a stream of counter jobs.

HOLDFAST_SEED replays a run, as far as timing allows.
"""

import collections
import contextlib
import os
import random
import signal
import time

import pytest

from netns_tests.harness import wait_until
from netns_tests.scenarios.spool.support import connected_minion, spool_of


def end_at_a_random_moment(dice, minion):
    """Returns whether the jobs were ended too."""
    # Most of what can go wrong lies within milliseconds of a publish.
    time.sleep(dice.choice([0.002, 0.01, 0.05]) * dice.random())
    power_cut = dice.random() < 0.15
    minion.host.kill_all() if power_cut else minion.kill()
    return power_cut


@pytest.mark.parametrize("kills", [40, pytest.param(200, marks=pytest.mark.long)])
def test_no_job_runs_twice_and_each_has_one_result(shared_lab, master, kills):
    seed = int(os.environ.get("HOLDFAST_SEED", kills))
    print(f"HOLDFAST_SEED={seed}")
    dice = random.Random(seed)
    config = {"job_ack_event": True, "process_count_max": 2}
    minion = connected_minion(shared_lab, master, config=config)
    counter = minion.root / "counter"
    counter.touch()
    jobs, cut_short, power_cuts = {}, set(), []

    def runs():
        return collections.Counter(map(int, counter.read_text().split()))

    def end():
        if end_at_a_random_moment(dice, minion):
            begun = runs()
            returned = {e.data["jid"] for e in master.events.matching(f"salt/job/*/ret/{minion}")}
            cut_short.update(jid for jid in jobs.keys() - returned if begun[jobs[jid][0]])
            power_cuts.append(len(jobs))

    def publish():
        number = len(jobs)
        pause = dice.choice([0, 0, 0, 0.01, 0.1])
        # Its pid makes the result of a second run differ from that of the first.
        command = f"echo {number} >> {counter}; sleep {pause}; echo {number} $$"
        jobs[master.publish(minion, "cmd.run", command)] = (number, command)

    for _ in range(kills):
        for jid in dice.sample(list(jobs)[-6:], min(len(jobs), 2)):
            master.publish(minion, "cmd.run", jobs[jid][1], jid=jid)
        for _ in range(dice.randint(1, 4)):
            publish()
        end()
        if dice.random() < 0.2:
            minion.start()
            end()
        mark = master.events.mark()
        minion.start()
        master.wait_start(minion, mark)

    # Each must be known to the ledger by now, or be run: none may be left without a result.
    for jid, (_, command) in jobs.items():
        master.publish(minion, "cmd.run", command, jid=jid)
    for jid in jobs:
        master.wait_return(jid, minion)

    def at_rest():
        counts = minion.status()["jobs"]
        busy = counts["running"] or counts["queued"] or counts["held"]
        return not busy and spool_of(minion)["messages"] == 0

    assert master.ping(minion)
    wait_until(at_rest, "every job to end and be delivered")

    ran = runs()
    assert [number for number, count in ran.items() if count > 1] == []
    outcomes = collections.Counter()
    for jid, (number, _) in jobs.items():
        returns = [event.data for event in master.events.matching(f"salt/job/{jid}/ret/{minion}")]
        distinct = {(each["holdfast"]["uid"], each["return"], each["success"]) for each in returns}
        assert len(distinct) == 1, f"job {number}"
        ((_, returned, success),) = distinct
        if success:
            assert returned.startswith(f"{number} ")
            assert ran[number] == 1
        elif ran[number]:
            assert jid in cut_short, f"job {number} ran to its end, and its result is lost"
        outcomes["returned" if success else "cut short" if ran[number] else "lost unrun"] += 1
        outcomes["sent again"] += len(returns) > 1
    print(dict(outcomes))
    # Only a job whose own process is killed just as it gets leave can be lost unrun.
    assert outcomes["lost unrun"] <= config["process_count_max"] * len(power_cuts)
    assert spool_of(minion)["dropped"] == {}


@pytest.mark.parametrize("kills", [4, pytest.param(40, marks=pytest.mark.long)])
def test_no_end_of_the_daemon_or_the_worker_loses_a_job(shared_lab, master, kills):
    seed = int(os.environ.get("HOLDFAST_SEED", kills))
    print(f"HOLDFAST_SEED={seed}")
    dice = random.Random(seed)
    config = {"job_ack_event": True, "process_count_max": 3}
    minion = connected_minion(shared_lab, master, config=config, release=master.release)
    counter = minion.root / "counter"
    jids, worker_kills = [], 0

    def publish(function):
        command = f"echo {len(jids)} >> {counter}"
        is_state = function == "state.single"
        arguments = ["cmd.run", command] if is_state else [command]
        keywords = {"queue": True} if is_state else {}
        jids.append(master.publish(minion, function, *arguments, kwarg=keywords))

    for kill in range(kills):
        worker = minion.status()["workers"][0]["pid"]
        for function in dice.sample(["cmd.run", "cmd.shell", "state.single"], 3):
            publish(function)
        master.events.wait(f"salt/job/{jids[-1]}/ack/{minion}")
        time.sleep(dice.choice([0, 0.01, 0.2]) * dice.random())
        if kill % 2 and worker:
            with contextlib.suppress(ProcessLookupError):
                os.kill(worker, signal.SIGKILL)
                worker_kills += 1
            continue
        mark = master.events.mark()
        dice.choice([minion.kill, minion.stop])()
        minion.start()
        master.wait_start(minion, mark)

    returns = [master.wait_return(jid, minion) for jid in jids]
    assert [each["return"] for each in returns if each["retcode"] != 0] == []
    assert sorted(map(int, counter.read_text().split())) == list(range(len(jids)))
    assert worker_kills > 0


@pytest.mark.long
def test_a_clean_restart_in_a_burst_of_python_jobs_loses_none(shared_lab, master):
    config = {"job_ack_event": True}
    minion = connected_minion(shared_lab, master, config=config, release=master.release)
    counter = minion.root / "counter"
    counter.touch()
    mark = master.events.mark()
    master.broadcast(minion, [["cmd.shell", f"echo {job} | tee -a {counter}"] for job in range(30)])
    wait_until(lambda: spool_of(minion)["remembered_jobs"] == 30, "every job to be accepted")
    assert minion.stop() == 0
    assert len(minion.log.lines("running cmd.shell")) < 30, "all had begun"
    minion.start()

    def results():
        returns = master.events.matching(f"salt/job/*/ret/{minion}", mark)
        return {event.data["jid"]: event.data["return"] for event in returns}

    wait_until(lambda: len(results()) == 30, "30 results")
    expected = sorted(map(str, range(30)))
    assert sorted(results().values()) == sorted(counter.read_text().split()) == expected
