"""The daemon is killed at random moments under a stream of counter jobs.

HOLDFAST_SEED replays a run, as far as timing allows.
"""

import collections
import os
import random
import time

import pytest

from netns_tests.harness import wait_until
from netns_tests.spool.support import connected_minion, spool_of


def end_at_a_random_moment(dice, minion):
    # Most of what can go wrong lies within milliseconds of a publish.
    time.sleep(dice.choice([0.002, 0.01, 0.05]) * dice.random())
    if dice.random() < 0.15:
        minion.host.kill_all()
    else:
        minion.kill()


@pytest.mark.parametrize("kills", [40, pytest.param(200, marks=pytest.mark.long)])
def test_no_job_runs_twice_and_each_acknowledged_one_has_one_result(shared_lab, master, kills):
    seed = int(os.environ.get("HOLDFAST_SEED", kills))
    print(f"HOLDFAST_SEED={seed}")
    dice = random.Random(seed)
    config = {"job_ack_event": True, "process_count_max": 2}
    minion = connected_minion(shared_lab, master, config=config)
    counter = minion.root / "counter"
    jobs = {}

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
        end_at_a_random_moment(dice, minion)
        if dice.random() < 0.2:
            minion.start()
            end_at_a_random_moment(dice, minion)
        mark = master.events.mark()
        minion.start()
        master.wait_start(minion, mark)

    def at_rest():
        counts = minion.status()["jobs"]
        busy = counts["running"] or counts["queued"] or counts["held"]
        return not busy and spool_of(minion)["messages"] == 0

    wait_until(at_rest, "every job to end and be delivered")
    assert master.ping(minion)

    runs = collections.Counter(map(int, counter.read_text().split()))
    assert [number for number, count in runs.items() if count > 1] == []
    acknowledged = {
        e.data["data"]["jid"] for e in master.events.matching(f"salt/job/*/ack/{minion}")
    }
    outcomes = collections.Counter()
    for jid, (number, _) in jobs.items():
        if jid not in acknowledged and number not in runs:
            outcomes["never arrived"] += 1
            continue
        master.wait_return(jid, minion)
        returns = [event.data for event in master.events.matching(f"salt/job/{jid}/ret/{minion}")]
        distinct = {(each["holdfast"]["uid"], each["return"], each["success"]) for each in returns}
        assert len(distinct) == 1, f"job {number}"
        ((_, returned, success),) = distinct
        if success:
            assert returned.startswith(f"{number} ")
            assert runs[number] == 1
        outcomes["returned" if success else "lost"] += 1
        outcomes["sent again"] += len(returns) > 1
    print(dict(outcomes))
    assert outcomes["returned"] >= kills // 2
    assert spool_of(minion)["dropped"] == {}
