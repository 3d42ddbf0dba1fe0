"""One set of beacons, each in a process of its own, whatever the masters do."""

import itertools

import pytest

from netns_tests.harness import wait_until
from netns_tests.harness.process import freeze_all
from netns_tests.scenarios.engines.support import refresh_pillar, rows, running, synced_minion

QUICK = {"loop_interval": 0.5}


def ticker(**settings):
    return [{key: value} for key, value in {"beacon_module": "ticker", **settings}.items()]


def tag(minion, name):
    return f"salt/beacon/{minion}/{name}/"


def test_beacons_come_from_config_pillar_and_functions(shared_lab, master, release):
    master.set_pillar({"colour": "red", "beacons": {"paged": ticker()}})
    beacons = {
        "slow": ticker(sleep=600),
        "once": ticker(run_once=True),
        "off": ticker(enabled=False),
    }
    minion = synced_minion(
        shared_lab,
        master,
        release=release,
        config={"beacons": beacons, **QUICK},
        toml={"worker": {"stop_timeout": 1}},
    )
    assert master.events.wait(tag(minion, "paged"), count=3).data["colour"] == "red"
    first = running(minion, "paged", "slow", kind="beacons")

    load = [{"averages": {span: [1000, 2000] for span in ("1m", "5m", "15m")}}]
    assert master.call(minion, "beacons.add", "load", load)["result"] is True
    assert "1m" in master.events.wait(tag(minion, "load")).data
    assert master.call(minion, "beacons.disable_beacon", "slow")["result"] is True
    assert running(minion, "load", "paged", kind="beacons")["paged"] == first["paged"]

    refresh_pillar(
        master, minion, {"colour": "blue", "beacons": {"paged": ticker(), "bad": ticker(invalid=1)}}
    )
    master.events.wait(tag(minion, "paged"), where=lambda data: data["colour"] == "blue")
    failure = wait_until(lambda: rows(minion, "beacons")["bad"]["last_failure"], "a refusal")
    assert "this will not do" in failure

    master.call(minion, "beacons.disable")
    running(minion, kind="beacons")
    assert len(master.events.matching(tag(minion, "once"))) == 1
    assert not master.events.matching(tag(minion, "off"))


def test_a_beacon_keeps_its_interval_under_a_pillar_that_keeps_changing(shared_lab, master):
    minion = synced_minion(shared_lab, master, config={"beacons": {"t": ticker(interval=6)}})
    colours = itertools.count()

    def fired_between_changes():
        before = running(minion, "t", kind="beacons")
        refresh_pillar(master, minion, {"colour": next(colours)})
        wait_until(lambda: running(minion, "t", kind="beacons") != before, "its restart")
        return master.events.matching(tag(minion, "t"))

    wait_until(fired_between_changes, "the beacon to fire")


@pytest.mark.long
def test_a_parent_that_is_stopped_is_replaced_when_it_is_needed(shared_lab, master):
    toml = {"worker": {"hang_timeout": 5, "stop_timeout": 1}}
    minion = synced_minion(shared_lab, master, config={"beacons": {"t": ticker()}}, toml=toml)
    pid = running(minion, "t", kind="beacons")["t"]
    freeze_all([int(minion.host.run("ps", "-o", "ppid=", str(pid)).stdout)])
    refresh_pillar(master, minion, {"colour": "blue"})
    master.events.wait(tag(minion, "t"), where=lambda data: data["colour"] == "blue")
    minion.log.wait("the parent of engines and beacons hung for 6 s")


def test_each_hot_master_gets_every_event_also_of_the_time_it_was_away(shared_lab, master):
    other = shared_lab.master("other")
    minion = synced_minion(shared_lab, master, other, config={"beacons": {"t": ticker()}, **QUICK})
    other.events.wait(tag(minion, "t"))
    with shared_lab.refuse(master, source=minion) as fault:
        fault.wait_hit()
        last = other.events.wait(tag(minion, "t"), other.events.mark(), count=4).data["tick"]
    master.events.wait(tag(minion, "t"), where=lambda data: data["tick"] == last)

    ticks = [event.data["tick"] for event in other.events.matching(tag(minion, "t"))]
    assert ticks[:last] == list(range(1, last + 1))
    # The one that was under way at the cut may come twice.
    ticks = dict.fromkeys(event.data["tick"] for event in master.events.matching(tag(minion, "t")))
    assert list(ticks)[:last] == list(range(1, last + 1))
