"""Finding the master when names, DNS or the network are awkward or absent."""

import pytest

from netns_tests.harness import REQUEST_PORT, wait_until
from netns_tests.scenarios.moving.story import NAME, QUICK, moved, peers, settle


@pytest.fixture(scope="module")
def master(module_lab):
    return module_lab.master(ipv6=True)


def test_the_first_of_several_addresses_is_dead(master, shared_lab):
    dead = [shared_lab.unused_address() for _ in range(2)]
    minion = shared_lab.minion(config=QUICK, hosts={NAME: [*dead, master.address]})
    assert minion.host.knock(dead[0], REQUEST_PORT, timeout=0.2) == "silent"
    settle(master, minion)
    assert peers(minion) == {master.address}


@pytest.mark.parametrize("option", [{}, {"ipv6": True}], ids=["unset", "ipv6"])
def test_a_network_with_only_ipv6(master, shared_lab, option):
    dns = shared_lab.dns(ipv6=True)
    dns.set(NAME, master.host.addresses[1])
    host = shared_lab.host("minion", ipv4=False, ipv6=True)
    host.set_nameservers(dns.host.addresses[1])
    assert host.knock(master.address, REQUEST_PORT) == "unreachable"
    settle(master, shared_lab.minion(config=QUICK | option, host=host))


@pytest.mark.parametrize("ipv6_is", ["unlisted", "silent"])
def test_preferring_ipv6_does_not_give_up_ipv4(master, shared_lab, ipv6_is):
    ipv4, ipv6 = master.host.addresses
    dns = shared_lab.dns()
    dns.set(NAME, *([ipv4] if ipv6_is == "unlisted" else [ipv4, ipv6]))
    fault = shared_lab.blackhole(master, address=ipv6)
    host = shared_lab.host("minion", ipv6=True)
    assert host.knock(ipv6, REQUEST_PORT, timeout=0.2) == "silent"
    fault.wait_hit()
    minion = shared_lab.minion(config=QUICK | {"ipv6": True}, host=host)
    settle(master, minion)
    assert peers(minion) == {ipv4}


def test_a_short_name_and_an_alias(master, shared_lab):
    dns = shared_lab.dns()
    dns.set("host-1.example.test", master.address)
    dns.alias(NAME, "host-1.example.test")
    host = shared_lab.host("minion")
    host.set_nameservers(dns.address, search="elsewhere.test example.test")
    settle(master, shared_lab.minion(config={"master": "salt"}, host=host))


def test_a_changed_resolv_conf_is_read(master, shared_lab):
    stale, fresh = shared_lab.dns("stale"), shared_lab.dns("fresh")
    old, new = master.host.add_address(), master.address
    stale.set(NAME, old)
    fresh.set(NAME, new)
    minion = shared_lab.minion(config=QUICK)
    settle(master, minion)

    master.host.remove_address(old)
    minion.host.set_nameservers(fresh.address)
    minion.log.wait(moved(old, new))
    master.wait_ping(minion)


def test_the_hosts_file_needs_no_working_dns(master, shared_lab):
    host = shared_lab.host("minion")
    host.set_nameservers(shared_lab.unused_address())
    settle(master, shared_lab.minion(config=QUICK, host=host, hosts={NAME: master.address}))


def test_dns_is_down_while_the_master_and_then_the_minion_restart(lab):
    master = lab.master()
    dns = lab.dns()
    dns.set(NAME, master.address)
    minion = lab.minion(config=QUICK)
    settle(master, minion)

    lab.blackhole(dns).wait_hit()
    master.kill()
    master.start()
    master.wait_ping(minion)

    minion.restart()
    master.wait_ping(minion)


def test_nothing_is_there_at_boot(master, shared_lab):
    dns = shared_lab.dns()
    host = shared_lab.host("minion", ipv4=False)
    host.path("/etc/resolv.conf").unlink()
    minion = shared_lab.minion(config=QUICK | {"retry_dns": True}, host=host)
    minion.log.wait(r"Cannot connect to master .*\((dns_unreachable|unknown_name)\)")

    host.add_address()
    host.set_nameservers(dns.address)
    wait_until(lambda: dns.queries(NAME), "the minion to ask for a name that does not exist yet")

    dns.set(NAME, master.address)
    settle(master, minion)
    assert minion.running
