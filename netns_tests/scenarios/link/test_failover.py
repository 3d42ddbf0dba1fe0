"""One master at a time: leaving a dead one for the next, and going back."""

import zlib

import pytest

from netns_tests.harness import PUBLISH_PORT, REQUEST_PORT, holds_for, wait_until

from .support import (
    DETECT,
    TCP_IN_THE_MATRIX,
    WS,
    Pings,
    changes,
    connected_minion,
    connections,
    sign_ins,
    wait_changes,
)

# A loaded test machine must not make the first master look stuck.
FAILOVER = {"master_type": "failover", "auth_timeout": 30}
FAILBACK = {**FAILOVER, "master_failback": True, "master_failback_interval": 1}


@pytest.fixture(scope="module", params=[*TCP_IN_THE_MATRIX, WS, DETECT])
def transport(request):
    return request.param


def assert_failed_over(minion, b, reason):
    history = wait_changes(minion, 3)
    assert history[1:] == [
        ("disconnected", history[0][1], reason),
        ("connected", b.address, "failover"),
    ]
    b.wait_start(minion)
    assert b.call(minion, "cmd.run", "echo here") == "here"


@pytest.mark.parametrize("port", [None, PUBLISH_PORT, REQUEST_PORT])
def test_black_hole(net, a, b, port):
    minion = connected_minion(net, [a, b], **FAILOVER)
    assert sign_ins(b, minion) == 0
    net.blackhole(a, source=minion, port=port).wait_hit()
    assert_failed_over(minion, b, "silent")
    assert sign_ins(a, minion) == 1
    hello = b.events.wait(f"holdfast/minion/{minion}/hello").data["data"]
    assert (hello["master"], hello["reason"]) == (b.address, "failover")
    assert hello["outage"] >= 2


@pytest.mark.parametrize("role", ["all", pytest.param("publisher", marks=pytest.mark.long)])
def test_frozen_master(net, a, b, role):
    minion = connected_minion(net, [a, b], **FAILOVER)
    a.freeze(role)
    assert_failed_over(minion, b, "silent")


def test_only_the_workers_frozen(net, a, b):
    link = {"worker_probe_interval": 1, "worker_probe_timeout": 3}
    minion = connected_minion(net, [a, b], link, **FAILOVER)
    a.freeze("workers")
    assert_failed_over(minion, b, "workers_stuck")


def test_a_dropped_connection_is_no_reason_to_leave_a_healthy_master(net, a, b):
    minion = connected_minion(net, [a, b], **FAILOVER)
    net.drop_established(a, source=minion, port=PUBLISH_PORT).wait_hit()
    assert wait_changes(minion, 3)[2] == ("connected", a.address, "reconnect")
    a.wait_ping(minion)
    assert sign_ins(b, minion) == 0


@pytest.mark.long
def test_a_proxy_that_swallows_and_has_lost_its_master(net, a, b):
    relay = net.relay(a)
    minion = connected_minion(net, [a, b], master=[relay.address, b.address], **FAILOVER)
    net.blackhole(a, source=relay)
    relay.swallow()
    assert_failed_over(minion, b, "silent")
    assert relay.swallowed_bytes


@pytest.mark.calm
def test_a_false_alarm_costs_no_sign_in(net, a, b):
    minion = connected_minion(net, [a, b], {"probe_timeout": 4}, **FAILOVER)
    a.freeze()
    minion.log.wait("is slow to answer")
    a.thaw()
    minion.log.wait("answers again")
    wait_until(lambda: not connections(minion, b), "the spare connections to close")
    assert a.ping(minion)
    assert (len(changes(minion)), sign_ins(a, minion), sign_ins(b, minion)) == (1, 1, 0)


@pytest.mark.parametrize("fault", ["black hole", "frozen", "unknown name", "rejecting"])
def test_start_up_does_not_wait_on_the_first_master(net, a, b, fault):
    # Were it waited for, the test's own deadline would pass first.
    config = {**FAILOVER, "auth_timeout": 5, "auth_tries": 100}
    minion = net.minion(masters=[a, b], config=config, start=False)
    if fault == "black hole":
        net.blackhole(a, source=minion)
    elif fault == "frozen":
        a.freeze()
    elif fault == "unknown name":
        minion.config["master"][0] = "nowhere.example"
    else:
        (a.pki_dir / "minions" / minion.id).rename(a.pki_dir / "minions_rejected" / minion.id)
    minion.start()
    b.wait_start(minion)
    assert changes(minion) == [("connected", b.address, "startup")]


def test_failing_over_works_every_time(net, a, b):
    minion = connected_minion(net, [a, b], **FAILOVER)
    for turn, (down, up) in enumerate([(a, b), (b, a)] * 3):
        with net.refuse(down, source=minion):
            assert wait_changes(minion, 3 + 2 * turn)[-1] == ("connected", up.address, "failover")
            assert up.call(minion, "cmd.run", f"echo {turn}") == str(turn)


def test_every_master_down_and_then_one_back(net, a, b):
    minion = connected_minion(net, [a, b], **FAILOVER)
    pid = minion.pid
    net.blackhole(a, source=minion)
    with net.blackhole(b, source=minion) as fault:
        fault.wait_hit()
        minion.log.wait(f"Cannot connect to master {b.address} .connect_timeout")
    assert_failed_over(minion, b, "silent")
    assert minion.pid == pid


def test_failback_loses_no_ping_and_no_running_job(net, a, b):
    witness = net.minion("witness", masters=[b])
    minion = connected_minion(net, [a, b], {"probe_timeout": 60}, **FAILBACK)
    gate = minion.root / "gate"
    with net.refuse(a, source=minion):
        b.wait_start(minion)
        b.wait_start(witness)
        jid = b.publish(minion, "cmd.run", f"until [ -e {gate} ]; do sleep 0.1; done; echo done")
        wait_until(lambda: b.call(minion, "saltutil.find_job", jid), "the job to start")

        # The witness proves that b has sent each ping. They are still on their way at the failback.
        delay = net.blackhole(b, source=minion, port=PUBLISH_PORT)
        pings = [
            b.publish([minion.id, witness.id], "test.ping", tgt_type="list") for _ in range(20)
        ]
        for ping in pings:
            b.wait_return(ping, witness)
        delay.wait_hit()

    assert wait_changes(minion, 5)[3:] == [
        ("connected", a.address, "failback"),
        ("disconnected", b.address, "failback"),
    ]
    assert not b.events.matching(f"salt/job/{pings[0]}/ret/{minion}")
    delay.heal()
    for ping in pings:
        assert b.wait_return(ping, minion)["return"] is True
    assert a.ping(minion)
    wait_until(lambda: not connections(minion, b, PUBLISH_PORT), "the subscription to b to end")
    gate.touch()
    assert b.wait_return(jid, minion)["return"] == "done"
    wait_until(lambda: not connections(minion, b), "the connections to b to close")
    assert not a.events.matching(f"salt/job/{jid}/ret/*")


@pytest.mark.calm
def test_failback_waits_until_the_preferred_master_is_proven(net, a, b):
    minion = connected_minion(net, [a, b], **FAILBACK)
    with net.refuse(a, source=minion):
        b.wait_start(minion)
        a.freeze("workers")
    with Pings(b, minion):
        wait_until(lambda: connections(minion, a), "an attempt at failing back")
        holds_for(lambda: len(changes(minion)) == 3, "the minion stays with b", 3)
    a.thaw()
    assert wait_changes(minion, 5)[3] == ("connected", a.address, "failback")


@pytest.mark.long
def test_a_flapping_master_is_held_off_for_longer_each_time(net, a, b):
    minion = connected_minion(net, [a, b], **FAILBACK)
    waits = []
    for flap in range(4):
        with net.refuse(a, source=minion):
            wait_changes(minion, 3 + 4 * flap)
            left = b.events.wait(f"holdfast/minion/{minion}/hello", count=flap + 1)
        back = a.events.wait(f"holdfast/minion/{minion}/hello", count=flap + 2)
        waits.append(back.time - left.time)
    assert waits[3] > 6, waits


def test_distributed_starts_with_the_master_that_salt_would_choose(net, a, b):
    config = {"master_type": "distributed", "auth_timeout": 30}
    chosen = []
    while len(chosen) < 5 or len(set(chosen)) < 2:
        minion = net.minion(config=config)
        chosen.append([a, b][zlib.crc32(minion.id.encode()) % 2])
        assert wait_changes(minion, 1)[0][1] == chosen[-1].address


def test_random_master_spreads_starts_over_the_list(net, a, b):
    minion = net.minion(config={**FAILOVER, "random_master": True})
    seen = set()
    for start in range(30):
        seen.add(wait_changes(minion, 2 * start + 1)[-1][1])
        if len(seen) == 2:
            break
        minion.restart()
    assert seen == {a.address, b.address}


@pytest.mark.long
def test_master_tries_ends_the_daemon_only_where_it_ends_salt_minion(net, a):
    def with_tries(name, tries, **more):
        config = {"master_tries": tries, "auth_timeout": 1, "auth_tries": 2, **more}
        return net.minion(name, masters=[a], config=config)

    staying = [with_tries("default", 1, master_alive_interval=5), with_tries("unchecked", 2)]
    leaving = with_tries("leaving", 3, master_alive_interval=5)
    for minion in (*staying, leaving):
        a.wait_start(minion)
    fault = net.refuse(a)
    staying.append(with_tries("unconnected", 2, master_alive_interval=5))
    assert leaving.process.wait() == 1
    assert leaving.log.lines("Giving up, as master_tries says")
    for minion in staying:
        minion.log.wait(r"\(refused\)")
    fault.heal()
    for minion in staying:
        a.wait_ping(minion)


def test_disable_contacts_no_master(net, a):
    minion = net.minion(masters=[a], config={"master_type": "disable"})
    assert wait_until(minion.status, "the daemon")["masters"] == []
    holds_for(lambda: not minion.host.connections(), "no connection", 1)
