"""One set of beacons, each in a process of its own, whatever the masters do."""

from netns_tests.harness import wait_until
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
