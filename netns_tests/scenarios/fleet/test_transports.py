"""The master follows a minion's connection on every transport, and through what lies between."""

import pytest

from netns_tests.harness import DEFAULT_RELEASE, RELEASES, holds_for, wait_until
from netns_tests.harness.broker import Broker
from netns_tests.harness.proxy import Proxy
from netns_tests.scenarios.link.support import WS_RELEASES, certificate, sign_ins
from netns_tests.scenarios.saltext.support import connected_agent, extended_master, wait_for_engine

from .support import announced, wait_followed, wait_row

pytestmark = [pytest.mark.long, pytest.mark.calm]

WAYS = [
    *((release, transport, "") for release in RELEASES for transport in ("zeromq", "tcp")),
    *((release, "ws", "") for release in WS_RELEASES),
    (DEFAULT_RELEASE, "tcp", "tls"),
    (DEFAULT_RELEASE, "ws", "tls"),
    (DEFAULT_RELEASE, "zeromq", "proxy"),
    (DEFAULT_RELEASE, "tcp", "proxy"),
    (DEFAULT_RELEASE, "zeromq", "ipv6"),
]


@pytest.mark.parametrize(("release", "transport", "way"), WAYS)
def test_only_the_silent_one_is_down(lab, release, transport, way):
    master_config, config, link = {}, {}, {"renew_interval": 8}
    if way == "tls":
        authority = certificate(lab.directory, "authority")
        server = certificate(lab.directory, "server", authority, "DNS:salt.example,IP:127.0.0.1")
        master_config = {"ssl": {**server, "cert_reqs": "CERT_REQUIRED"}}
        master_config["worker_pools_enabled"] = False
        config = {"master": "salt.example", "ssl": certificate(lab.directory, "client", authority)}
    master = extended_master(
        lab, release=release, transport=transport, config=master_config, ipv6=way == "ipv6"
    )
    if way == "proxy":
        link["proxy"] = f"http://{Proxy(lab.host('proxy')).address}:{Proxy.PORT}"
    if way == "ipv6":
        config = {"master": master.host.addresses[-1], "ipv6": True}
    options = {"config": config, "toml": {"link": link}, "hosts": {"salt.example": master.address}}
    stays, goes, stops = (
        connected_agent(lab, master, name, host=lab.host(name, ipv6=way == "ipv6"), **options)
        for name in ("stays", "goes", "stops")
    )
    wait_followed(master, stays, goes, stops)
    if transport == "tcp":
        wait_until(lambda: sign_ins(master, goes) > 1, "a renewal")
    stops.stop()
    wait_row(master, stops, state="down", reason="shutdown")
    with lab.blackhole(goes) as fault:
        fault.wait_hit()
        wait_row(master, goes, state="down")
    wait_followed(master, goes)
    goes.kill()
    wait_row(master, goes, state="down", reason="closed")
    assert announced(master, stays) == ["up"]
    assert wait_row(master, stays, state="up")["last_outage"] is None
    if not (transport == "ws" and release.startswith("3007.")):  # see docs/bad-links.md
        assert not master.log.lines("Traceback")


def test_behind_a_broker_it_is_known_only_by_its_words(lab):
    master = extended_master(lab, config={"worker_pools_enabled": False})
    broker = Broker(lab.host("broker"), master)
    web = connected_agent(lab, master, "web", config={"master": broker.address})
    wait_row(master, web, state="unknown", reason="unseen", kind="holdfast")
    assert master.ping(web)
    web.stop()
    wait_row(master, web, state="down", reason="shutdown")


def test_one_that_is_told_of_a_large_fleet_probes_more_slowly_and_stays_up(lab):
    master = extended_master(lab, transport="tcp", start=False)
    for number in range(20_000):
        (master.pki_dir / f"minions/absent{number}").write_text("")
    master.start()
    wait_for_engine(master)
    web = connected_agent(lab, master, "web")
    wait_until(lambda: web.status()["masters"][0]["probe_interval_seconds"] > 20, "slower probes")
    # It tells the master of that only in its turn, which is minutes away in such a fleet.
    holds_for(lambda: announced(master, web) != ["up", "down"], "it is not shown as down", 45)
    assert wait_row(master, web, state="up")["outages"] == 0
