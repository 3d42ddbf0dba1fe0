"""The harness's own faults do what they say. No Salt is started here."""

import os
import shutil
import signal
import socket
import subprocess
import sys
import time
from pathlib import Path

import pytest

from netns_tests.harness import REPOSITORY, Relay, wait_until
from netns_tests.harness.process import all_pids, process_title

PORT = 4505


@pytest.fixture
def server(lab):
    host = lab.host("server", ipv6=True)
    with host.open_socket(socket.AF_INET6) as host.listener:
        host.listener.bind(("::", PORT))
        host.listener.listen()
        yield host


@pytest.fixture
def client(lab):
    return lab.host("client", ipv6=True)


@pytest.fixture
def connect(client, server):
    """Gives both ends of a new connection."""
    made = []

    def make(address=server.address):
        near = client.open_socket()
        near.connect((address, PORT))
        far, _ = server.listener.accept()
        made.extend([near, far])
        return near, far

    yield make
    for end in made:
        end.close()


def carries(near, far, timeout=30.0):
    near.send(b"x")
    far.settimeout(timeout)
    try:
        return far.recv(1) == b"x"
    except TimeoutError:
        return False


def test_a_host_has_no_default_route(client):
    for family in ("-4", "-6"):
        assert client.run("ip", family, "route", "show", "default").stdout == ""


def test_an_address_can_be_used_as_soon_as_it_is_given(lab):
    host = lab.host("slow")
    # Checking for duplicates draws the kernel's moment out to a second or more.
    host.run("sh", "-c", "echo 1 > /proc/sys/net/ipv6/conf/eth0/accept_dad")
    address = host.add_address(ipv6=True)
    with host.open_socket(socket.AF_INET6) as user:
        user.bind((address, 0))
        assert user.getsockname()[0] == address


def test_a_host_has_its_own_etc(client, server):
    before = Path("/etc/hosts").read_text()
    for rename, address in ((True, "10.77.9.1"), (False, "10.77.9.2")):
        client.set_hosts({"salt.test": address}, rename=rename)
        assert address in client.run("getent", "hosts", "salt.test").stdout
    assert server.run("getent", "hosts", "salt.test", check=False).returncode == 2
    assert Path("/etc/hosts").read_text() == before


def test_dns_serves_records_and_aliases(lab):
    dns = lab.dns()
    host = lab.host("asker")
    dns.set("salt.test", "10.77.9.1")
    dns.alias("alias.test", "salt.test")
    dns.set("salt.test", "10.77.9.2")
    assert host.run("getent", "ahostsv4", "alias.test").stdout.startswith("10.77.9.2 ")
    assert dns.queries("alias.test") == 1


@pytest.mark.parametrize(("kind", "outcome"), [("blackhole", "silent"), ("refuse", "refused")])
def test_a_fault_strikes_until_healed(lab, client, server, kind, outcome):
    with getattr(lab, kind)(server, source=client, port=PORT) as fault:
        for address in server.addresses:
            assert client.knock(address, PORT, 0.3 if outcome == "silent" else 30) == outcome
        fault.wait_hit()
        assert lab.host("other").knock(server.address, PORT, 30) == "open"
    for address in server.addresses:
        assert client.knock(address, PORT, 30) == "open"


def test_a_renumbered_host_falls_silent_at_its_old_address(client, server):
    old = server.address
    assert client.knock(server.renumber(), PORT, 30) == "open"
    assert client.knock(old, PORT, 0.3) == "silent"


def test_dropping_established_flows_spares_new_ones(lab, server, connect):
    old = connect()
    fault = lab.drop_established(server, port=PORT)
    assert not carries(*old, timeout=0.3)
    fault.wait_hit()
    assert carries(*connect())


def test_an_idle_flow_is_forgotten(lab, server, connect):
    with lab.forget_idle(server, 60):
        assert carries(*connect())
    old = connect()
    fault = lab.forget_idle(server, 0.2)
    time.sleep(0.5)
    assert not carries(*old, timeout=0.3)
    fault.wait_hit()


def test_loss_and_a_rate_limit_strike_packets(lab, client, server, connect):
    near, far = connect()
    with lab.lose(server, 100) as loss:
        assert not carries(near, far, timeout=0.1)
        loss.wait_hit()
    with lab.limit_rate(client) as limit:
        connect()[0].sendall(bytes(40_000))
        limit.wait_hit()


def test_a_slow_link_delays_handshakes_and_data_and_is_subject_to_faults(
    lab, client, server, connect
):
    with lab.slow_link(client, 0.1, rate=2e6) as link:
        for address in server.addresses:
            began = time.monotonic()
            assert client.knock(address, PORT, 30) == "open"
            assert time.monotonic() - began >= 0.1
            server.listener.accept()[0].close()

        near, far = connect()
        began = time.monotonic()
        far.sendall(bytes(50_000))
        assert len(near.recv(50_000, socket.MSG_WAITALL)) == 50_000
        assert time.monotonic() - began >= 50_000 * 8 / 2e6
        assert link.bytes_received() > 50_000 > link.bytes_sent() > 0

        with lab.blackhole(server, source=client) as fault:
            assert client.knock(server.address, PORT, 0.3) == "silent"
            fault.wait_hit()
    assert carries(near, far)


def test_messages_are_counted(lab, server, connect):
    counter = lab.count(server, port=PORT)
    ends = connect()
    assert counter.packets() == 0
    assert carries(*ends)
    assert counter.packets() >= 1


def test_a_relay_delays_swallows_and_times_out(lab, server, connect):
    relay = Relay(lab.host("relay"), {PORT: server.address}, delay=0.2, idle_timeout=None)
    try:
        near, far = connect(relay.address)
        began = time.monotonic()
        assert carries(near, far)
        assert time.monotonic() - began >= 0.2

        relay.swallow()
        assert far.recv(1) == b""
        near.send(b"lost")
        wait_until(lambda: relay.swallowed_bytes == 4)

        near, far = connect(relay.address)
        relay.idle_timeout = 0.1
        assert near.recv(1) == b""
        assert relay.closed_as_idle
    finally:
        relay.close()


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_no_process_outlives_a_run(number):
    seconds = f"9{os.getpid()}{number:d}"
    script = (
        "import time; from netns_tests.harness import Lab, isolate; isolate(); lab = Lab();"
        f"lab.host('h').spawn('setsid', '-f', 'sleep', '{seconds}', log='sleep');"
        "print(lab.directory.parent, flush=True); time.sleep(600)"
    )
    env = {name: value for name, value in os.environ.items() if not name.startswith("HOLDFAST_")}

    def sleeping():
        return f"sleep {seconds}" in map(process_title, all_pids())

    with subprocess.Popen(
        [sys.executable, "-c", script],
        cwd=REPOSITORY,
        env=env,
        stdout=subprocess.PIPE,
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as run:
        directory = Path(run.stdout.readline().decode().strip())
        wait_until(sleeping, "the lab's process")
        (os.killpg if number == signal.SIGINT else os.kill)(run.pid, number)
    wait_until(lambda: not sleeping(), "the lab's process to end")
    if number == signal.SIGKILL:
        assert directory.name.startswith("hf-")
        shutil.rmtree(directory)
    assert not directory.exists()
