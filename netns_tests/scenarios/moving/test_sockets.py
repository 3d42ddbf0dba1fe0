"""How addresses and ports may be written, and what the sockets then look like."""

import re

import pytest

from netns_tests.harness import holds_for, wait_until
from netns_tests.scenarios.moving.story import NAME, settle

PORT = 14506
PUBLISH_PORT = 14505


@pytest.fixture(scope="module")
def master(module_lab):
    return module_lab.master(ipv6=True, config={"ret_port": PORT, "publish_port": PUBLISH_PORT})


@pytest.mark.parametrize(
    ("spelling", "options"),
    [
        ("{ipv4}:{port}", {}),
        ("{name}:{port}", {}),
        ("[{ipv6}]:{port}", {}),
        ("{ipv4}", {"master_port": PORT}),
        ("{ipv4}", {"master_port": PORT, "publish_port": PUBLISH_PORT}),
        ("{ipv6}", {"master_port": PORT, "ipv6": True}),
        ("[{ipv6}]", {"master_port": PORT}),
    ],
)
def test_a_spelling_of_the_master(master, shared_lab, spelling, options):
    ipv4, ipv6 = master.host.addresses
    written = spelling.format(ipv4=ipv4, ipv6=ipv6, name=NAME, port=PORT)
    host = shared_lab.host("minion", ipv6=True)
    minion = shared_lab.minion(config={"master": written, **options}, host=host, hosts={NAME: ipv4})
    settle(master, minion)
    address = ipv6 if "ipv6" in spelling else ipv4
    reached = {(peer, port) for _, _, peer, port in host.connections()}
    assert reached == {(address, PORT), (address, PUBLISH_PORT)}


def sources(minion):
    return {address for address, _, _, _ in minion.host.connections()}


def test_source_address_is_waited_for_and_used(master, shared_lab):
    source = shared_lab.unused_address()
    minion = shared_lab.minion(config={"master_port": PORT, "source_address": source})
    minion.log.wait("no_source_address")
    holds_for(lambda: not sources(minion), "no other address is used meanwhile", 0.5)

    minion.host.add_address(source)
    settle(master, minion)
    assert sources(minion) == {source}


def test_a_source_interface_may_come_late_and_be_renumbered(master, shared_lab):
    config = {"master_port": PORT, "source_interface_name": "vpn0", "master_alive_interval": 1}
    minion = shared_lab.minion(config=config)
    host = minion.host
    minion.log.wait("no_source_address")

    host.ip("link add vpn0 type veth peer name vpn1", "link set vpn0 up", "link set vpn1 up")
    for address in (shared_lab.unused_address(), shared_lab.unused_address()):
        shared_lab.router.ip(f"route add {address} dev {host.port}")
        host.ip("address flush dev vpn0", f"address add {address} dev vpn0")
        master.wait_ping(minion)
        wait_until(lambda wanted=address: sources(minion) == {wanted}, f"only {address} in use")


@pytest.mark.parametrize("on", [True, False])
def test_the_keepalive_options_reach_both_sockets(master, shared_lab, on):
    config = {"master_port": PORT, "tcp_keepalive": int(on), "tcp_keepalive_idle": 3000}
    # A probe in flight would show the timer for resending instead.
    minion = shared_lab.minion(config=config | {"master_alive_interval": 0})
    settle(master, minion)

    def timers():
        lines = minion.host.run("ss", "-Htno", "state", "established").stdout.splitlines()
        return None if any("timer:(on" in line for line in lines) else lines

    sockets = wait_until(timers, "the sockets to fall idle")
    assert len(sockets) >= 2
    for line in sockets:
        assert bool(re.search(r"timer:\(keepalive,(4[6-9]|50)min", line)) == on, line
