"""What is particular to `transport: ws` and `transport: detect`."""

import json

import pytest

from netns_tests.harness import DEFAULT_RELEASE, PUBLISH_PORT, wait_until

from .support import WS_RELEASES, changes, connected_minion, tls_master, wait_changes


def transports(minion):
    return [row["transport"] for row in minion.status()["masters"]]


def doctor(minion):
    done = minion.holdfast("doctor", "--json", "--timeout", "60", check=False)
    return json.loads(done.stdout)["masters"]


def test_each_masters_transport_is_detected_and_shown(lab):
    names = ["zeromq", "tcp", "ws"]
    masters = [lab.master(name, transport=name) for name in names]
    minion = connected_minion(lab, masters, transport="detect")
    for master in masters:
        master.wait_ping(minion)
    assert transports(minion) == names
    for name, found in zip(names, doctor(minion), strict=True):
        assert found["ok"], found
        assert f"{name}, detected" in [step["text"] for step in found["steps"]]

    # The second time, the publish port is known, and is checked during the dial.
    for master in masters:
        with lab.refuse(master, source=minion):
            wait_until(lambda m=master: not connected(minion, m), "a disconnect")
        master.wait_ping(minion)
        assert not master.log.lines("Traceback")

    minion.config.update(master=masters[2].address, transport="zeromq")
    minion.write_config()
    assert doctor(minion)[0]["remedy"] == "Set `transport: ws` on this minion"


def connected(minion, master):
    return [kind for kind, name, _ in changes(minion) if name == master.address][-1] == "connected"


@pytest.mark.long
def test_a_master_that_changes_its_transport_is_followed(lab):
    master = lab.master(new=True)
    minion = connected_minion(lab, [master], transport="detect")
    for transport in ["tcp", "ws", "zeromq", "ws", "tcp", "zeromq"]:
        master.config["transport"] = transport
        master.restart()
        master.wait_ping(minion)
        assert transports(minion) == [transport]


@pytest.mark.long
@pytest.mark.parametrize("transport", ["tcp", "ws"])
def test_detection_inside_tls(lab, transport):
    master, client = tls_master(lab, transport, DEFAULT_RELEASE)
    hosts = {"salt.example": master.address}
    minion = connected_minion(
        lab, [master], hosts=hosts, master="salt.example", ssl=client, transport="detect"
    )
    assert master.ping(minion)
    assert transports(minion) == [transport]
    assert not master.log.lines("SSL Error|SSLError|Traceback")


@pytest.mark.long
def test_detection_never_goes_without_the_tls_that_was_asked_for(lab):
    lab.master()
    minion = lab.minion(config={"transport": "detect", "ssl": {"cert_reqs": "CERT_NONE"}})
    minion.log.wait("tls_failed|handshake_failed")
    assert minion.status()["masters"][0]["sign_ins"] == 0
    assert transports(minion) == [None]


@pytest.mark.long
@pytest.mark.parametrize("release", WS_RELEASES)
@pytest.mark.parametrize("transport", ["ws", "detect"])
def test_python_jobs_and_salt_call(lab, release, transport):
    state = "here:\n  test.succeed_with_changes:\n    - name: {{ pillar.role }}\n"
    master = lab.master(
        release=release, transport="ws", pillar={"role": "web"}, files={"here.sls": state}
    )
    minion = lab.minion(release=release, config={"transport": transport})
    master.wait_start(minion)
    (result,) = master.call(minion, "state.apply", "here").values()
    assert (result["name"], result["result"]) == ("web", True)
    assert "publish.publish" in master.call(minion, "sys.list_functions", "publish")
    assert master.call(minion, "config.get", "transport") == "ws"
    assert master.call(minion, "status.ping_master", master.address) is True
    minion.salt_call("--local", "event.fire", "{}", "local/event")
    if transport == "ws":
        assert "web" in minion.salt_call("pillar.get", "role").stdout


@pytest.mark.long
@pytest.mark.parametrize("release", WS_RELEASES)
def test_a_result_past_what_a_websocket_takes_becomes_a_failure(lab, release):
    master = lab.master(release=release, transport="ws")
    minion = connected_minion(lab, [master])

    def answer(size):
        jid = master.publish(minion, "cmd.run", f"head -c {size} /dev/zero | tr '\\0' x")
        master.wait_return(jid, minion)
        return wait_until(lambda: master.cached_returns(jid), "the job cache")[minion.id]["return"]

    assert answer(4_100_000) == "x" * 4_100_000
    assert "more than the master's transport takes" in answer(4 << 20)


@pytest.mark.long
@pytest.mark.parametrize("release", WS_RELEASES)
def test_faults_on_websocket(lab, release):
    master = lab.master(release=release, transport="ws")
    minion = connected_minion(lab, [master])
    master.freeze("publisher")
    assert wait_changes(minion, 2)[1][2] == "silent"
    master.thaw()
    master.wait_ping(minion)

    with lab.drop_established(master, port=PUBLISH_PORT) as fault:
        seen = len(changes(minion))
        fault.wait_hit()
        wait_changes(minion, seen + 2)
    master.wait_ping(minion)

    master.rotate_key()
    assert master.call(minion, "cmd.run", "echo rotated") == "rotated"

    master.kill()
    master.start()
    master.wait_ping(minion)
