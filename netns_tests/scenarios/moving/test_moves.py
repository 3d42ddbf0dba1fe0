"""The master's name comes to mean another address, and the minion follows with no restart."""

import time

import pytest

from netns_tests.harness import REQUEST_PORT, holds_for, wait_until
from netns_tests.scenarios.moving.story import NAME, QUICK, moved, peers, settle


@pytest.fixture(scope="module")
def master(module_lab):
    return module_lab.master()


@pytest.fixture(scope="module")
def standby(module_lab):
    return module_lab.master("standby")


@pytest.mark.parametrize("rename", [True, False], ids=["renamed", "rewritten"])
def test_the_hosts_file_changes_and_the_old_address_goes(lab, rename):
    master = lab.master(config={"ret_port": 14506, "publish_port": 14505})
    old = master.address
    config = {"master": "master.local:14506", "master_alive_interval": 5}
    minion = lab.minion(config=config, hosts={"master.local": old})
    settle(master, minion)

    new = master.renumber()
    assert minion.host.knock(old, 14506, timeout=0.2) == "silent"
    minion.host.set_hosts({"master.local": new}, rename=rename)

    minion.log.wait(moved(old, new))
    master.wait_ping(minion)
    assert minion.running


@pytest.mark.parametrize(("fault", "outcome"), [("refuse", "refused"), ("blackhole", "silent")])
def test_dns_leads_to_another_host(master, standby, shared_lab, fault, outcome):
    # The TTL outlasts the test: only suspicion can make the minion ask again.
    dns = shared_lab.dns(ttl=3600)
    dns.set(NAME, master.address)
    minion = shared_lab.minion(config=QUICK)
    settle(master, minion)

    dns.set(NAME, standby.address)
    getattr(shared_lab, fault)(master)
    patience = 0.2 if outcome == "silent" else 30
    assert minion.host.knock(master.address, REQUEST_PORT, patience) == outcome

    minion.log.wait(moved(master.address, standby.address))
    settle(standby, minion)


def test_leaving_an_address_that_still_works_loses_no_ping(master, shared_lab):
    dns = shared_lab.dns()
    old, new = master.address, master.host.add_address()
    dns.set(NAME, old)
    minion = shared_lab.minion(config=QUICK)
    settle(master, minion)
    mark = master.events.mark()

    jids = []

    def ping_until_moved():
        jids.append(master.publish(minion, "test.ping"))
        time.sleep(0.05)
        return peers(minion) == {new}

    dns.set(NAME, new)
    wait_until(ping_until_moved, "the connections to the old address to close")
    assert minion.host.knock(old, REQUEST_PORT, 30) == "open"
    assert minion.log.lines(moved(old, new))

    for jid in jids:
        master.wait_return(jid, minion)
    assert master.ping(minion)
    assert len(master.events.matching(f"salt/job/*/ret/{minion}", mark)) == len(jids) + 1
    assert not master.events.matching(f"salt/minion/{minion}/start", mark)
    master.host.remove_address(old)


def test_a_move_there_and_back_carries_returns_too(master, shared_lab):
    dns = shared_lab.dns()
    first = master.address
    dns.set(NAME, first)
    minion = shared_lab.minion(config=QUICK)
    settle(master, minion)

    for address in (shared_lab.unused_address(), first):
        old = master.address
        dns.set(NAME, master.renumber(address))
        minion.log.wait(moved(old, address))
        master.wait_ping(minion)
        assert master.call(minion, "cmd.run", f"echo {address}") == address


def test_a_changed_order_of_answers_moves_nothing(master, shared_lab):
    dns = shared_lab.dns()
    second = master.host.add_address()
    dns.set(NAME, master.address, second)
    minion = shared_lab.minion(config=QUICK)
    settle(master, minion)
    chosen = peers(minion)
    assert len(chosen) == 1

    # dnsmasq rotates its answers, and each round is a query for each family.
    asked = dns.queries(NAME)
    wait_until(lambda: dns.queries(NAME) >= asked + 8, "four more rounds of look-ups")
    holds_for(lambda: peers(minion) == chosen, "both ports use the first winner", 0.5)
    assert not minion.log.lines("Master ip address changed")
    master.host.remove_address(second)
