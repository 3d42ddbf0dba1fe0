"""What is particular to `transport: tcp`: TLS, and the renewal of the subscription."""

import pytest

from netns_tests.harness import DEFAULT_RELEASE, PUBLISH_PORT, RELEASES, wait_until

from .support import (
    Counter,
    assert_never_left,
    certificate,
    connected_minion,
    sign_ins,
    tls_master,
    wait_changes,
)

OLDER_RELEASES = [release for release in RELEASES if release != DEFAULT_RELEASE]


@pytest.mark.calm
@pytest.mark.parametrize("tls", [False, True], ids=["plain", "tls"])
def test_renewals_lose_no_job_run_none_twice_and_are_not_announced(lab, tls):
    master, client = (
        tls_master(lab, "tcp", DEFAULT_RELEASE) if tls else (lab.master(transport="tcp"), None)
    )
    hosts = {"salt.example": master.address}
    minion = connected_minion(
        lab, [master], {"renew_interval": 0.5}, hosts, master="salt.example", ssl=client
    )
    counter, jids = Counter(minion), []
    while sign_ins(master, minion) < 6:
        jids.append(master.publish(minion, "cmd.run", counter.command))
    for jid in jids:
        master.wait_return(jid, minion)
    assert counter.runs() == len(jids) > 0
    assert_never_left(master, minion)
    wait_until(lambda: len(minion.host.connections(PUBLISH_PORT)) == 1, "one subscription")


@pytest.mark.long
@pytest.mark.parametrize("release", OLDER_RELEASES)
@pytest.mark.parametrize("transport", ["zeromq", "tcp"])
def test_faults_against_an_older_release(lab, release, transport):
    master = lab.master(release=release, transport=transport, new=True)
    minion = connected_minion(lab, [master], {"renew_interval": 3})
    seen = 1
    master.freeze()
    wait_changes(minion, seen + 1)
    master.thaw()
    wait_changes(minion, seen := seen + 2)
    master.wait_ping(minion)

    with lab.drop_established(master, port=PUBLISH_PORT) as fault:
        fault.wait_hit()
        wait_changes(minion, seen := seen + 2)
    master.wait_ping(minion)

    master.rotate_key()
    assert master.call(minion, "cmd.run", "echo rotated") == "rotated"
    assert not master.log.lines("Traceback")

    master.restart()
    wait_changes(minion, seen + 2)
    master.wait_ping(minion)


# Salt 3007 cannot start with TLS on Python 3.11.
@pytest.mark.parametrize(
    ("release", "transport"),
    [
        (DEFAULT_RELEASE, "tcp"),
        pytest.param(RELEASES[2], "tcp", marks=pytest.mark.long),
        pytest.param(DEFAULT_RELEASE, "ws", marks=pytest.mark.long),
    ],
)
@pytest.mark.calm
def test_tls_with_certificates_on_both_sides(lab, release, transport):
    master, client = tls_master(lab, transport, release)
    hosts = dict.fromkeys(["salt.example", "other.example"], master.address)

    minion = connected_minion(
        lab, [master], {"renew_interval": 2}, hosts, master="salt.example", ssl=client
    )
    size = 500_000
    assert master.call(minion, "cmd.run", f"head -c {size} /dev/zero | tr '\\0' x") == "x" * size
    wait_until(lambda: sign_ins(master, minion) >= 3, "two renewals")
    assert_never_left(master, minion)
    assert not master.log.lines("SSL Error|SSLError|Traceback")

    master.freeze()
    assert wait_changes(minion, 2)[1][2] == "silent"
    master.thaw()
    master.wait_ping(minion)

    stranger = certificate(lab.directory, "stranger")["certfile"]
    refused = {
        "misnamed": ("other.example", client, "names neither other.example nor"),
        "distrustful": ("salt.example", {**client, "ca_certs": stranger}, "verify failed"),
        "unreadable": ("salt.example", {**client, "ca_certs": "/missing"}, "ca_certs /missing"),
    }
    for name, (host, ssl, complaint) in refused.items():
        other = lab.minion(name, config={"master": host, "ssl": ssl}, hosts=hosts)
        other.log.wait(f"tls_failed.*{complaint}")
        assert sign_ins(master, other) == 0
