"""Several masters at once. One that is dead or hostile is no concern of the others."""

import pytest

from netns_tests.harness import PUBLISH_PORT, wait_until

from .support import (
    TCP_IN_THE_MATRIX,
    WS,
    Counter,
    Pings,
    changes,
    connected_minion,
    starts,
    wait_changes,
)


@pytest.fixture(scope="module", params=[*TCP_IN_THE_MATRIX, WS])
def transport(request):
    return request.param


def test_each_master_gets_its_own_returns(net, a, b):
    minion = connected_minion(net, [a, b])
    b.wait_start(minion)
    jids = {master: master.publish(minion, "cmd.run", f"echo {master.name}") for master in (a, b)}
    for master, other in ((a, b), (b, a)):
        assert master.wait_return(jids[master], minion)["return"] == master.name
        assert not other.events.matching(f"salt/job/{jids[master]}/*")


@pytest.mark.calm
def test_losing_one_master_costs_the_other_no_ping(net, a, b):
    minion = connected_minion(net, [a, b])
    b.wait_start(minion)
    with Pings(b, minion):
        jid = a.publish(minion, "cmd.run", "sleep 1; echo late")
        wait_until(lambda: a.call(minion, "saltutil.find_job", jid) or a.cached_returns(jid))
        with net.blackhole(a, source=minion) as fault:
            fault.wait_hit()
            assert wait_changes(minion, 3)[2] == ("disconnected", a.address, "silent")
        assert a.wait_return(jid, minion)["return"] == "late"
    assert starts(b, minion) == 1


@pytest.mark.parametrize("fault", ["refusing", "black hole", "unknown name", "pending"])
def test_a_master_that_is_away_at_start_up_joins_later(net, a, b, fault):
    config = {"master": ["a.example", b.address], "acceptance_wait_time": 1}
    hosts = {"a.example": a.address}
    minion = net.minion(config=config, hosts=hosts, start=False)
    if fault == "unknown name":
        minion.host.set_hosts({})
        repair = lambda: minion.host.set_hosts(hosts)  # noqa: E731
    elif fault == "pending":
        a.remove_key(minion)

        def repair():
            a.wait_key(minion, "pending")
            a.accept_key(minion)

    else:
        repair = (net.refuse if fault == "refusing" else net.blackhole)(a, source=minion).heal
    minion.start()
    b.wait_start(minion)
    minion.log.wait("Cannot connect to master a.example")
    assert b.ping(minion)
    repair()
    a.wait_start(minion)
    assert a.ping(minion)


def test_two_names_for_one_master_run_a_job_once(net, a):
    names = dict.fromkeys(["one.example", "two.example"], a.address)
    minion = connected_minion(net, [a], hosts=names, master=list(names))
    wait_changes(minion, 2)
    wait_until(lambda: len(minion.host.connections(PUBLISH_PORT)) == 2, "two subscriptions")
    counter = Counter(minion)
    for _ in range(5):
        a.call(minion, "cmd.run", counter.command)
    assert a.call(minion, "cmd.run", "echo last") == "last"
    assert counter.runs() == 5


def test_groups_are_hot_across_and_fail_over_inside(net, a, b):
    minion = net.minion(config={"master_alive_interval": 1}, start=False)
    del minion.config["master"]
    dead = net.unused_address()
    minion.toml["group"] = [
        {"name": "site", "masters": [dead, a.address]},
        {"name": "global", "masters": [b.address]},
    ]
    minion.start()
    for master in (a, b):
        master.wait_start(minion)
        assert master.ping(minion)
    rows = {row["name"]: (row["group"], row["state"]) for row in minion.status()["masters"]}
    assert rows == {
        dead: ("site", "standby"),
        a.address: ("site", "connected"),
        b.address: ("global", "connected"),
    }


def test_ping_interval_is_in_minutes_and_sends_minion_ping(net, a):
    minion = connected_minion(net, [a], ping_interval=0.02)
    event = a.events.wait("minion_ping", where=lambda data: data["id"] == minion.id, count=2)
    assert event.data["data"] == "ping"


def test_two_masters_with_their_own_ports_and_signed_keys_both_move(lab, transport):
    masters = {
        "a.example:5506": lab.master(
            "a",
            transport=transport,
            key="a",
            signer="signer",
            config={"ret_port": 5506, "publish_port": 5505},
        ),
        "b.example": lab.master("b", transport=transport, key="b", signer="signer"),
    }

    def hosts():
        return {name.split(":")[0]: master.address for name, master in masters.items()}

    minion = lab.minion(config={"master": list(masters)}, hosts=hosts(), start=False)
    minion.trust_signer()
    minion.start()
    for master in masters.values():
        master.wait_start(minion)

    moves = [(master.address, master.renumber()) for master in masters.values()]
    minion.host.set_hosts(hosts())
    for (old, new), master in zip(moves, masters.values(), strict=True):
        assert minion.host.knock(old, master.config.get("ret_port", 4506), 0.2) == "silent"
        minion.log.wait(f"Master ip address changed from {old} to {new}$")
        master.wait_ping(minion)
    assert {name for _, name, _ in changes(minion)} == set(masters)
