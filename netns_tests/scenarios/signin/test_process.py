"""The daemon as a process: it stops when told, runs once, and keeps secrets out of its log."""

import json
import os

import pytest

from netns_tests.harness import DEFAULT_RELEASE, wait_until

# ./dev bench measures the 2 s that are promised. This is short of what any state waits for.
STOP_DEADLINE = 20


@pytest.fixture(scope="module")
def master(module_lab):
    return module_lab.master(pillar={"password": "pillar-s3cret"})


def name_unknown(lab, master):
    lab.dns()
    minion = lab.minion(config={"master": "salt.example.test"})
    minion.log.wait("unknown_name")
    return minion


def dns_silent(lab, master):
    fault = lab.blackhole(lab.dns())
    host = lab.host("minion")
    host.write("/etc/resolv.conf", host.path("/etc/resolv.conf").read_text() + "options timeout:30")
    minion = lab.minion(config={"master": "salt.example.test"}, host=host)
    fault.wait_hit()
    return minion


def refused(lab, master):
    lab.refuse(master)
    minion = lab.minion()
    minion.log.wait(r"\(refused\)")
    return minion


def connecting(lab, master):
    fault = lab.blackhole(master)
    minion = lab.minion()
    fault.wait_hit()
    return minion


def shaking_hands(lab, master):
    master.freeze()
    minion = lab.minion()
    wait_until(minion.host.connections, "a connection")
    return minion


def signing_in(lab, master):
    master.freeze("workers")
    minion = lab.minion()
    wait_until(lambda: any(row["sign_ins"] for row in minion.status().get("masters", [])))
    return minion


def key_pending(lab, master):
    minion = lab.minion(accepted=False)
    minion.log.wait("key_pending")
    return minion


def connected(lab, master):
    minion = lab.minion()
    master.wait_start(minion)
    return minion


def python_starting(lab, master):
    minion = lab.minion(release=DEFAULT_RELEASE)
    wait_until(lambda: len(minion.host.pids()) > 1, "the worker's process")
    return minion


def job_running(lab, master):
    minion = connected(lab, master)
    master.publish(minion, "cmd.run", f"touch {minion.root}/began; sleep 600")
    wait_until((minion.root / "began").exists, "the job to begin")
    return minion


def return_unanswered(lab, master):
    minion = connected(lab, master)
    fault = lab.blackhole(master, port=4506)
    master.publish(minion, "cmd.run", f"touch {minion.root}/began")
    wait_until((minion.root / "began").exists, "the job to run")
    fault.wait_hit()
    return minion


@pytest.mark.parametrize(
    "state",
    [
        *(name_unknown, dns_silent, refused, connecting, shaking_hands, signing_in, key_pending),
        *(connected, python_starting, job_running, return_unanswered),
    ],
)
def test_sigterm_ends_it_cleanly(master, shared_lab, state):
    try:
        assert state(shared_lab, master).process.stop(STOP_DEADLINE) == 0
    finally:
        master.thaw()


def test_a_second_daemon_refuses_to_start(master, shared_lab):
    minion = connected(shared_lab, master)
    second = minion.host.run(*minion.command(), check=False)
    assert second.returncode != 0
    assert "already" in second.stderr

    assert minion.status()["masters"][0]["state"] == "connected"
    assert master.ping(minion)
    assert len(master.events.matching(f"salt/minion/{minion}/start")) == 1


@pytest.mark.parametrize("release", [None, DEFAULT_RELEASE], ids=["native", "python"])
def test_no_secret_reaches_the_log(master, shared_lab, release):
    config = {"mysql.pass": "config-s3cret", "random_reauth_delay": 0}
    minion = shared_lab.minion(config=config, release=release)
    master.wait_start(minion)
    assert master.call(minion, "cmd.run", "echo argument-s3cret") == "argument-s3cret"
    master.call(minion, "test.arg", password="keyword-s3cret")
    master.rotate_key()
    assert master.ping(minion)
    minion.stop()

    assert minion.log.lines("DEBUG")
    assert minion.log.lines("s3cret") == []
    # The shared key, the session key, the token and each line of the private key look like this.
    assert minion.log.lines(r"[A-Za-z0-9+/]{64}") == []


def test_run_names_the_cause_of_a_failed_start_in_json(lab):
    minion = lab.minion(config={"master_port": "many"}, start=False)
    done = minion.holdfast("run", "--json", check=False)
    assert (done.returncode, "master_port" in json.loads(done.stdout)["error"]) == (1, True)


def test_only_a_link_of_roots_leads_to_what_the_user_is_given(lab):
    minion = lab.minion(config={"user": "nobody", "master": "127.0.0.1"}, start=False)
    targets = {}
    for owner, path in (("root", "var/cache/salt/minion"), ("nobody", "var/run/salt/minion")):
        targets[owner] = minion.root / f"behind-the-link-of-{owner}"
        targets[owner].mkdir()
        (targets[owner] / "file").touch()
        link = minion.root / path
        link.parent.mkdir(parents=True)
        link.symlink_to(os.path.relpath(targets[owner], link.parent))
        minion.host.run("chown", "--no-dereference", owner, link)
    minion.start()
    wait_until(minion.status, "the daemon")
    owners = {name: (path.owner(), (path / "file").owner()) for name, path in targets.items()}
    assert owners == {"root": ("nobody", "nobody"), "nobody": ("root", "root")}
