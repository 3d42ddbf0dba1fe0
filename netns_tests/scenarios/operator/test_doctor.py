"""The doctor's verdict for each cause, against real masters."""

import pytest

from netns_tests.harness import PUBLISH_PORT, REQUEST_PORT, key_pair, salt_program

from .support import report, wait_row


@pytest.fixture(scope="module")
def master(module_lab):
    return module_lab.master(config={"request_server_ttl": 600})


@pytest.fixture(scope="module")
def tcp_master(module_lab):
    return module_lab.master("tcp", transport="tcp")


@pytest.fixture
def minion(shared_lab, master):
    return shared_lab.minion(masters=[master], toml={"link": {"probe_timeout": 2}}, start=False)


def examine(minion, **config):
    minion.config.update(config)
    minion.write_config()
    status, found = report(minion, "doctor", "--timeout", "60")
    assert status == (0 if found["ok"] else 1)
    return found["masters"][0]


def steps(master, result):
    return [step["check"] for step in master["steps"] if step["result"] == result]


def assert_verdict(master, cause, at, remedy):
    assert (master["cause"], steps(master, "failed")) == (cause, [at]), master
    assert remedy in master["remedy"]


def files(minion):
    return {path: path.read_bytes() for path in minion.root.rglob("*") if path.is_file()}


def test_a_healthy_master_passes_every_step_and_nothing_is_written(shared_lab, minion, master):
    dns = shared_lab.dns()
    dns.set("salt.test", master.address)
    minion.host.set_nameservers(dns.address)
    minion.config["master"] = "salt.test"
    minion.write_config()
    before = files(minion)
    found = examine(minion)
    assert steps(found, "ok") == [
        *("name", "request_port", "handshake", "key", "master_key"),
        *("publish_port", "request", "clock"),
    ]
    assert files(minion) == before

    text = minion.holdfast("doctor").stdout
    assert "not running" in text
    assert text.splitlines()[-1].startswith("ok: every master works")
    listed = master.cli("salt-key", "-F", "master").stdout
    assert listed.split("master.pub:")[1].split()[0] in text


@pytest.mark.parametrize("which", ["master", "tcp_master"])
def test_it_leaves_a_running_daemon_alone(shared_lab, request, master, tcp_master, which):
    chosen = request.getfixturevalue(which)
    minion = shared_lab.minion(masters=[chosen], toml={"link": {"probe_timeout": 20}})
    chosen.wait_start(minion)
    status, found = report(minion, "doctor", "--timeout", "60")
    assert status == 0
    assert found["daemon"]["spool"]["durable"]
    assert any(warning.startswith("worker: missing") for warning in found["warnings"])
    assert chosen.ping(minion)
    wait_row(minion, chosen.address, connected=True, sign_ins=1, disconnects=0)
    assert len(chosen.events.matching(f"salt/minion/{minion}/start")) == 1


def test_an_unknown_name_and_dead_dns(shared_lab, minion):
    dns = shared_lab.dns()
    minion.host.set_nameservers(dns.address)
    assert_verdict(examine(minion, master="salt.test"), "unknown_name", "name", "/etc/hosts")
    assert dns.queries("salt.test")
    with shared_lab.blackhole(dns) as fault:
        assert_verdict(examine(minion), "dns_unreachable", "name", "resolv.conf")
        assert fault.packets()


@pytest.mark.parametrize(
    ("kind", "port", "cause", "at", "remedy"),
    [
        ("refuse", None, "refused", "request_port", "Start salt-master"),
        ("blackhole", None, "connect_timeout", "request_port", "firewall"),
        ("blackhole", PUBLISH_PORT, "publish_unreachable", "publish_port", "publish port"),
        ("refuse", PUBLISH_PORT, "publish_unreachable", "publish_port", "publish port"),
    ],
)
def test_closed_ports(shared_lab, minion, master, kind, port, cause, at, remedy):
    fault = getattr(shared_lab, kind)(master, source=minion, port=port)
    assert_verdict(examine(minion), cause, at, remedy)
    assert fault.packets()


def test_the_text_ends_with_cause_and_remedy(shared_lab, minion, master):
    shared_lab.refuse(master, source=minion, port=REQUEST_PORT)
    done = minion.holdfast("doctor", check=False)
    *walk, cause, remedy = done.stdout.splitlines()
    assert done.returncode == 1
    assert any("4505 is open" in line for line in walk)
    assert cause.startswith("cause:")
    assert f"{master.address}:4506 refused the connection" in cause
    assert remedy.startswith("remedy: Start salt-master")


def test_one_dead_address_is_only_a_warning(shared_lab, minion, master):
    minion.host.set_hosts({"salt": ["192.0.2.1", master.address]})
    found = examine(minion, master="salt")
    assert found["ok"]
    assert {step["address"] for step in found["steps"] if step["result"] != "ok"} == {"192.0.2.1"}


def test_the_wrong_transport_either_way(shared_lab, minion, tcp_master):
    assert_verdict(
        examine(minion, transport="tcp"), "wrong_transport", "handshake", "transport: zeromq"
    )
    other = shared_lab.minion("other", masters=[tcp_master], start=False)
    assert_verdict(
        examine(other, transport="zeromq"), "wrong_transport", "handshake", "transport: tcp"
    )


def test_a_pending_a_rejected_and_a_missing_key(shared_lab, master):
    minion = shared_lab.minion(masters=[master], accepted=False, start=False)
    assert_verdict(examine(minion), "key_pending", "key", f"salt-key -a {minion}")
    master.reject_key(minion)
    assert_verdict(examine(minion), "key_rejected", "key", f"salt-key -d {minion}")
    (minion.pki_dir / "minion.pem").unlink()
    assert_verdict(examine(minion), "key_file_error", "key", "start holdfast")
    assert not (minion.pki_dir / "minion.pem").exists()


def test_a_changed_master_key(minion):
    pin = minion.pki_dir / "minion_master.pub"
    pin.write_text(key_pair("spare").public)
    assert_verdict(examine(minion), "master_key_mismatch", "master_key", f"remove {pin}")
    assert pin.read_text() == key_pair("spare").public


def test_a_clock_that_the_master_refuses(minion):
    minion.set_clock("-3h")
    found = examine(minion)
    assert_verdict(found, "clock_skew", "clock", "NTP")
    assert "up to a day" in found["detail"]


def test_a_clock_that_only_the_jobs_reveal(minion, master):
    minion.set_clock("+3h")
    minion.start()
    master.wait_ping(minion)
    found = examine(minion)
    assert_verdict(found, "clock_skew", "clock", "NTP")
    assert "s ahead of the master's" in found["detail"]
    assert found["usable"]


def test_frozen_workers(minion, master):
    master.freeze("workers")
    try:
        found = report(minion, "doctor", "--timeout", "1")[1]["masters"][0]
    finally:
        master.thaw()
    assert found["cause"] == "sign_in_timeout"


def test_adopt_refuses_a_broken_config_and_a_machine_without_a_key(minion):
    # The lab's /run has no systemd, so nothing here can reach this machine's services.
    assert not minion.host.path("/run/systemd/system").exists()
    minion.toml["worker"] = {"python": False}

    def refusal(**config):
        minion.config.update(config)
        minion.write_config()
        status, answer = report(minion, "adopt", "--dry-run")
        assert (status, answer["result"]) == (1, "refused")
        return answer["message"]

    assert "master_port" in refusal(master_port="many")
    assert "does not run systemd" in refusal(master_port=REQUEST_PORT)
    (minion.pki_dir / "minion.pem").unlink()
    assert "no key to take over" in refusal()

    del minion.config["id"]
    (minion.config_dir / "minion_id").write_text(f"\ufeff{minion}\n")
    assert "byte-order mark" in refusal()
    (minion.config_dir / "minion_id").write_text(f"{minion}\n")
    minion.toml["worker"] = {"python": str(salt_program("python"))}
    assert "no key to take over" in refusal()
    assert f"would change the id from 'None' to '{minion}'" in refusal(id=None)
