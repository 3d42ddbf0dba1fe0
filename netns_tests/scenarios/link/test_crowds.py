"""A master with a long queue is waited for, and asked for nothing twice."""

import time

import pytest

from netns_tests.harness import wait_until

from .support import changes

pytestmark = pytest.mark.long

# Each line of the file is a compilation.
SLOW_PILLAR = """#!py
import time

def run():
    with open({path!r}, "a") as file:
        file.write(__grains__["id"] + "\\n")
    time.sleep(5)
    return {{"slow": True}}
"""


def test_a_sign_in_outlasts_its_usual_timeout(lab):
    master = lab.master(new=True)
    master.freeze("workers")
    minion = lab.minion()
    minion.log.wait("has not answered in")

    def status():
        return minion.status()["masters"][0]

    assert status()["reason"] == "sign_in_timeout"
    wait_until(lambda: status()["for_seconds"] > 65, "the longest usual timeout to pass")
    master.thaw()
    master.wait_start(minion)
    assert status()["sign_ins"] == 1
    assert len(master.events.matching("salt/auth")) == 1


def test_latecomers_wait_their_turn_for_pillar(lab):
    master = lab.master(new=True)
    compiled = master.root / "compiled"
    master.set_pillar(SLOW_PILLAR.format(path=str(compiled)))
    fleet = []
    # They come faster than two workers compile, so a queue builds up.
    for number in range(16):
        fleet.append(lab.minion(f"minion{number}"))
        time.sleep(1)

    for minion in fleet:
        master.events.wait(f"salt/minion/{minion}/start", timeout=600)
    assert sorted(compiled.read_text().split()) == sorted(minion.id for minion in fleet)
    assert len(master.events.matching("salt/auth")) == len(fleet)
    assert [len(changes(minion)) for minion in fleet] == [1] * len(fleet)
    assert any(minion.log.lines("is busy with other minions") for minion in fleet)


def test_workers_that_are_stuck_from_the_start_are_given_up(lab):
    master = lab.master(new=True)
    master.freeze("workers")
    minion = lab.minion()
    minion.log.wait("has not answered in")
    assert "no reply in 100 s" in minion.log.wait(r"Cannot connect.*sign_in_timeout", timeout=240)
    master.thaw()
    master.wait_start(minion)
