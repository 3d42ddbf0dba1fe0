"""The profile for metered lines, and the masters' heartbeats."""

import time

import pytest

from netns_tests.harness import PUBLISH_PORT, REQUEST_PORT, holds_for, wait_until
from netns_tests.harness.installed import salt_program
from netns_tests.harness.proxy import Proxy
from netns_tests.harness.traffic import Traffic
from netns_tests.scenarios.fleet.support import Nat, announced, wait_followed, wait_row
from netns_tests.scenarios.saltext.support import extended_master
from netns_tests.scenarios.trial.support import (
    OPEN,
    RULES,
    install,
    start_guard,
    trial_event,
    verdict,
    wall,
)

from .support import (
    Pings,
    assert_never_left,
    changes,
    connected_minion,
    connections,
    sign_ins,
    wait_changes,
)

METERED = {"profile": "metered"}
QUICK = {**METERED, "probe_timeout": 2}
# So that no test waits 10 s for the first heartbeat.
CHATTY = {"zmq_heartbeat_ivl": 200}
LIBZMQ_4_3_4 = "3007.17"  # the release of Salt that brings it
TRANSPORTS = ["zeromq", "tcp", "ws"]


def wait_quiet(master, minion, sign_in=2):
    """Until only the subscription is left. On ZeroMQ that takes a second sign-in."""
    if master.config["transport"] == "zeromq":
        wait_until(lambda: sign_ins(master, minion) >= sign_in, "a renewal")
    wait_until(lambda: len(minion.host.connections()) == 1, "one connection to be left")


def counted(minion):
    (row,) = minion.status()["masters"]
    return row["bytes_sent"] + row["bytes_received"]


def set_link(minion, **link):
    minion.toml["link"] = link
    minion.write_config()
    minion.holdfast("reload")


class ForgetfulNat(Nat):
    def __init__(self, lab, minions, seconds):
        super().__init__(lab, minions)
        self._timeout = "/proc/sys/net/netfilter/nf_conntrack_tcp_timeout_established"
        self._usual = self._router.run("cat", self._timeout).stdout
        self._router.run("tee", self._timeout, input=str(seconds))

    def _remove(self):
        self._router.run("tee", self._timeout, input=self._usual)
        super()._remove()


@pytest.mark.calm
def test_a_reload_switches_the_profile_and_every_byte_is_counted(lab):
    master = lab.master(config={**CHATTY, "zmq_filtering": True})
    minion = lab.minion(toml={"metrics": {"file": "/holdfast.prom"}}, start=False)
    with Traffic(minion.host) as line:
        minion.start()
        master.wait_start(minion)
        with Pings(master, minion):
            set_link(minion, **METERED)
            wait_until(lambda: sign_ins(master, minion) == 2, "a renewal")
        wait_quiet(master, minion)
        assert counted(minion) == pytest.approx(line.bytes(), rel=0.05)
        assert minion.status()["masters"][0]["probe_interval_seconds"] == 60
        assert "received, on a metered line" in minion.holdfast("status").stdout
        assert "holdfast_master_sent_bytes_total{" in (minion.root / "holdfast.prom").read_text()

        def is_silent():
            before = line.bytes()
            time.sleep(1)
            return line.bytes() == before

        wait_until(is_silent, "five heartbeats to stay away")
    assert_deaf_to_others(lab, master, minion)
    with Pings(master, minion):
        set_link(minion)
        wait_until(lambda: sign_ins(master, minion) == 3, "a renewal")
    assert minion.status()["masters"][0]["probe_interval_seconds"] == 5
    assert connections(minion, master, REQUEST_PORT)
    assert_never_left(master, minion)


def assert_deaf_to_others(lab, master, minion):
    other = lab.minion("other", masters=[master], start=False)
    before = counted(minion)
    master.publish(other, "test.arg", "x" * 100_000)
    assert master.ping(minion)
    assert counted(minion) - before < 50_000
    master.job(minion, "test.ping", metadata={"padding": "x" * 100_000})
    assert counted(minion) - before > 100_000


@pytest.mark.long
def test_a_tcp_master_sends_it_no_job_of_another(lab):
    master = lab.master(transport="tcp")
    assert_deaf_to_others(lab, master, connected_minion(lab, [master], METERED))


@pytest.mark.long
@pytest.mark.calm
@pytest.mark.parametrize("transport", TRANSPORTS)
def test_faults_are_noticed_and_it_fails_over_and_back(lab, transport):
    a, b = (lab.master(name, transport=transport, config=CHATTY) for name in "ab")
    failover = {"master_type": "failover", "master_failback": True, "master_failback_interval": 2}
    minion = connected_minion(lab, [a, b], QUICK, **failover)
    wait_quiet(a, minion)

    def assert_leaves(heal):
        seen = len(changes(minion))
        assert wait_changes(minion, seen + 2)[seen : seen + 2] == [
            ("disconnected", a.address, "silent"),
            ("connected", b.address, "failover"),
        ]
        b.wait_ping(minion)
        heal()
        assert wait_changes(minion, seen + 4)[seen + 2] == ("connected", a.address, "failback")
        a.wait_ping(minion)
        wait_quiet(a, minion)

    for way, port in (("to", PUBLISH_PORT), ("from", PUBLISH_PORT), ("to", REQUEST_PORT)):
        assert_leaves(lab.drop_one_way(a, way, source=minion, port=port).heal)
    assert not a.log.lines("Traceback")
    a.freeze("publisher")
    assert_leaves(a.thaw)


@pytest.mark.long
@pytest.mark.calm
@pytest.mark.parametrize("transport", TRANSPORTS)
def test_as_it_comes_it_keeps_a_nat_open_and_the_view_true(lab, transport):
    master = extended_master(lab, transport=transport)
    stays, goes = (lab.minion(name, toml={"link": METERED}, start=False) for name in "ab")
    with ForgetfulNat(lab, [stays, goes], 70) as nat, stays.host.open_socket() as idle:
        for minion in (stays, goes):
            minion.start()
            master.wait_start(minion)
        for minion in (stays, goes):
            wait_quiet(master, minion)
        wait_followed(master, stays, goes)
        assert wait_row(master, stays, state="up")["address"] == nat.address
        with master.host.open_socket() as listener:
            listener.bind((master.address, 0))
            listener.listen()
            idle.connect(listener.getsockname())
            with lab.blackhole(goes) as fault:
                fault.wait_hit()
                assert wait_changes(goes, 2)[1] == ("disconnected", master.address, "silent")
                wait_row(master, goes, state="down", reason="silent")
                holds_for(lambda: len(changes(stays)) == 1, "the connection stands", 20)
            idle.settimeout(30)
            idle.send(b"x")
            with pytest.raises(ConnectionResetError):
                idle.recv(1)
        assert_never_left(master, stays)
        assert announced(master, stays) == ["up"]
        wait_followed(master, goes)


@pytest.mark.long
@pytest.mark.calm
def test_through_an_http_proxy_a_frozen_publisher_is_noticed(lab):
    master = lab.master(config=CHATTY)
    proxy = f"http://{Proxy(lab.host('proxy')).address}:{Proxy.PORT}"
    minion = connected_minion(lab, [master], {**QUICK, "proxy": proxy})
    wait_quiet(master, minion)
    holds_for(lambda: len(changes(minion)) == 1, "the connection stands", 10)
    master.freeze("publisher")
    assert wait_changes(minion, 2)[1][2] == "silent"
    master.thaw()
    master.wait_ping(minion)


@pytest.mark.long
def test_a_renewal_ends_a_subscription_that_a_proxy_swallows(lab):
    master = lab.master(config=CHATTY)
    relay = lab.relay(master)
    minion = connected_minion(
        lab, [master], {**METERED, "renew_interval": 10}, master=relay.address
    )
    wait_quiet(master, minion)
    relay.swallow(PUBLISH_PORT)
    wait_until(lambda: relay.swallowed_bytes, "the relay to swallow a probe")
    master.wait_ping(minion)


@pytest.mark.long
def test_a_guarded_change_that_cuts_it_off_is_undone(lab):
    master = lab.master(config=CHATTY)
    minion = lab.minion(toml={"link": METERED})
    master.wait_start(minion)
    wait_quiet(master, minion)
    minion.host.write(RULES, OPEN)
    guard = start_guard(minion, install(minion, wall("tcp dport { 4505, 4506 }")), timeout=10)
    assert verdict(guard)[0] == 4
    trial_event(master, minion, "undone")
    master.wait_ping(minion)


@pytest.mark.long
@pytest.mark.calm
def test_a_libzmq_that_drops_the_old_protocol_gets_the_new_one_again(lab):
    older = lab.directory / "older"
    older.mkdir()
    for path in salt_program("python", LIBZMQ_4_3_4).parents[1].glob("lib/*/site-packages/*zmq*"):
        (older / path.name).symlink_to(path)
    master = lab.master(config=CHATTY, pythonpath=[older])
    minion = connected_minion(lab, [master], METERED)
    minion.log.wait("keeps no subscription without heartbeats")
    wait_changes(minion, 5)
    holds_for(lambda: len(changes(minion)) == 5, "the connection stands", 40)
    assert master.ping(minion)


@pytest.mark.long
@pytest.mark.calm
def test_a_slow_upload_reaches_such_a_libzmq(lab):
    master = lab.master(release=LIBZMQ_4_3_4)
    minion = connected_minion(lab, [master], master_alive_interval=5)
    fault = lab.limit_rate(minion, "100kbit")
    jid = master.publish(minion, "cmd.run", "head -c 500000 /dev/zero | tr '\\0' x")
    fault.wait_hit()
    assert master.wait_return(jid, minion, timeout=400)["return"] == "x" * 500_000


@pytest.mark.long
@pytest.mark.calm
def test_by_default_probes_stand_in_for_answers_to_heartbeats(lab):
    master = lab.master()
    minion = lab.minion()
    master.wait_start(minion)
    wait_until(lambda: minion.status()["uptime_seconds"] > 15, "the first heartbeat")
    sent = lab.count(master, port=PUBLISH_PORT, source=minion)
    holds_for(lambda: len(changes(minion)) == 1, "the connection stands", 45)
    assert 0 < sent.packets() <= (time.monotonic() - sent.began) / 5 + 1
    assert_never_left(master, minion)


@pytest.mark.long
@pytest.mark.calm
def test_a_master_that_will_not_wait_for_a_probe_hangs_up_only_once(lab):
    master = lab.master(config={"zmq_heartbeat_timeout": 500})
    # Out of step with the heartbeats, so that one of them must wait.
    minion = connected_minion(lab, [master], master_alive_interval=4.3)
    assert wait_changes(minion, 3)[1][2] == "closed"
    holds_for(lambda: len(changes(minion)) == 3, "the connection stands", 35)
    assert master.ping(minion)
