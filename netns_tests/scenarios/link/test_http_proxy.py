"""`[link] proxy`: a minion that can neither resolve its master's name nor reach it directly."""

import base64
import json
from pathlib import Path

import pytest

from netns_tests.harness import DEFAULT_RELEASE, PUBLISH_PORT, RELEASES, REQUEST_PORT, wait_until
from netns_tests.harness.proxy import Proxy

from .support import (
    Counter,
    assert_never_left,
    certificate,
    changes,
    sign_ins,
    tls_master,
    wait_changes,
)

LOGIN = ("ann", "hunter2-7Qx")
NAME = "salt.example"


def in_the_matrix(release, *ways):
    return [pytest.param(way, release, marks=pytest.mark.long) for way in ways]


def shut_in(lab, master, login=LOGIN, link=None, **config):
    """A proxy, and a minion behind it that is not yet started."""
    proxy = Proxy(lab.host("proxy"), login)
    proxy.host.set_hosts({NAME: master.address})
    minion = lab.minion(
        masters=[master],
        config={"master": NAME, "master_alive_interval": 1, **config},
        toml={"link": {"proxy": url(login), **(link or {})}},
        hosts={"gate.example": proxy.address},
        start=False,
    )
    lab.refuse(master, source=minion)
    assert minion.host.knock(master.address, REQUEST_PORT, 30) == "refused"
    return proxy, minion


def url(login):
    return f"http://{':'.join(login) + '@' if login else ''}gate.example:{Proxy.PORT}"


def row(minion):
    return (minion.status().get("masters") or [{}])[0]


def doctor(minion):
    done = minion.holdfast("doctor", "--json", "--timeout", "60", check=False)
    return json.loads(done.stdout)["masters"][0]


def master_and_options(lab, way, release):
    transport, _, tls = way.partition("+")
    if not tls:
        return lab.master(release=release, transport=transport), {}
    master, client = tls_master(lab, transport, release)
    return master, {"ssl": client}


@pytest.mark.parametrize(
    ("way", "release"),
    [
        ("zeromq", DEFAULT_RELEASE),
        ("tcp", DEFAULT_RELEASE),
        *in_the_matrix(DEFAULT_RELEASE, "ws", "tcp+tls", "ws+tls"),
        *in_the_matrix(RELEASES[1], "ws"),
        *in_the_matrix(RELEASES[2], "tcp"),
    ],
)
def test_jobs_pass_and_a_frozen_master_is_noticed(lab, way, release):
    master, options = master_and_options(lab, way, release)
    proxy, minion = shut_in(lab, master, **{**options, "transport": "detect"})
    minion.start()
    master.wait_start(minion)
    size = 500_000
    assert master.call(minion, "cmd.run", f"head -c {size} /dev/zero | tr '\\0' x") == "x" * size
    shown = row(minion)
    assert (shown["address"], shown["port"]) == (proxy.address, REQUEST_PORT)
    assert " via gate.example:8888 " in minion.holdfast("status", check=False).stdout
    assert (shown["proxy"], shown["transport"]) == ("gate.example:8888", master.config["transport"])

    # The proxy still opens tunnels, and closes them when we do. That must not pass for an answer.
    master.freeze("all" if way == "tcp" else "publisher")
    assert proxy.host.knock(master.address, PUBLISH_PORT, 30) == "open"
    wait_until(lambda: ("disconnected", NAME, "silent") in changes(minion), "a disconnect")
    master.thaw()
    master.wait_ping(minion)
    assert not master.log.lines("SSL Error|SSLError|Exception parsing")


@pytest.mark.long
@pytest.mark.parametrize("transport", ["zeromq", "tcp", "ws"])
def test_a_master_that_is_cut_off_from_the_proxy_or_killed(lab, transport):
    master = lab.master(transport=transport)
    proxy, minion = shut_in(lab, master)
    minion.start()
    master.wait_start(minion)
    with lab.blackhole(master, source=proxy.host) as fault:
        fault.wait_hit()
        assert wait_changes(minion, 2)[1][2] == "silent"
    master.wait_ping(minion)

    master.kill()
    wait_until(lambda: f"cannot reach {NAME}:4506" in row(minion)["detail"], "the cause")
    master.start()
    master.wait_ping(minion)


@pytest.mark.long
@pytest.mark.calm
def test_renewals_through_the_proxy_lose_no_job(lab):
    master = lab.master(transport="tcp")
    _, minion = shut_in(lab, master, link={"renew_interval": 0.5})
    minion.start()
    master.wait_start(minion)
    counter, jids = Counter(minion), []
    while sign_ins(master, minion) < 6:
        jids.append(master.publish(minion, "cmd.run", counter.command))
    for jid in jids:
        master.wait_return(jid, minion)
    assert counter.runs() == len(jids) > 0
    assert_never_left(master, minion)


@pytest.mark.long
def test_a_certificate_for_the_proxy_does_not_pass_for_the_masters(lab):
    master = lab.master(transport="tcp", config={"worker_pools_enabled": False}, start=False)
    authority = certificate(lab.directory, "authority")
    proxy, minion = shut_in(lab, master, ssl={"ca_certs": authority["certfile"]})
    names = f"IP:{proxy.address},DNS:gate.example,IP:127.0.0.1"
    master.config["ssl"] = certificate(lab.directory, "server", authority, names)
    master.start()
    minion.start()
    minion.log.wait(f"tls_failed.*does not name {NAME}")
    assert sign_ins(master, minion) == 0


def test_each_refusal_is_named_and_the_password_never(lab):
    master = lab.master()
    proxy, minion = shut_in(lab, master)
    shown = []

    def assert_named(cause, remedy):
        wait_until(lambda: cause in row(minion).get("detail", ""), f"status to say: {cause}")
        found = doctor(minion)
        assert found["cause"] == "proxy_failed"
        assert cause in found["detail"]
        assert remedy in found["remedy"]
        shown.extend([json.dumps(found), minion.holdfast("status", check=False).stdout])

    def restart_proxy(login, ports):
        proxy.stop()
        proxy.login, proxy.ports = login, ports
        proxy.start()

    proxy.stop()
    minion.config["recon_max"] = 300
    minion.start()
    assert_named("gate.example:8888 refused the connection", "[link] proxy")
    assert row(minion)["reason"] == "proxy_failed"
    restart_proxy(("ann", "other"), [443])
    assert_named("does not take the password", "user and password")
    restart_proxy(LOGIN, [443])
    assert_named(f"forbids a tunnel to {NAME}:4506", "ConnectPort")
    restart_proxy(LOGIN, [REQUEST_PORT])
    assert_named(f"forbids a tunnel to {NAME}:4505", "ConnectPort")
    restart_proxy(LOGIN, [REQUEST_PORT, PUBLISH_PORT])
    master.wait_start(minion)
    assert doctor(minion)["ok"]

    shown += [minion.log.text(), minion.holdfast("check").stdout, json.dumps(minion.status())]
    shown.append(Path(f"/proc/{minion.pid}/cmdline").read_text())
    assert "http://(hidden)@gate.example:8888" in "".join(shown)
    for secret in (LOGIN[1], base64.b64encode(":".join(LOGIN).encode()).decode()):
        assert secret not in "".join(shown)

    minion.toml["link"]["proxy"] = url(None)
    minion.restart()
    assert_named("wants a password", "user and password")


def test_the_proxys_name_is_followed(lab):
    master = lab.master()
    proxy, minion = shut_in(lab, master, login=None)
    minion.host.set_hosts({})
    minion.start()
    minion.log.wait("proxy_failed.*gate.example:8888 is not found")
    minion.host.set_hosts({"gate.example": proxy.address})
    master.wait_start(minion)

    old = proxy.address
    minion.host.set_hosts({"gate.example": proxy.host.renumber()})
    assert minion.host.knock(old, Proxy.PORT) == "silent"
    minion.log.wait(f"Proxy ip address changed from {old} to {proxy.address}")
    master.wait_ping(minion)
