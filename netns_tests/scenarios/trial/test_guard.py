"""`holdfast guard` keeps a change only if a master answers a new connection."""

import os
import signal

import pytest

from netns_tests.harness import holdfast_binary, wait_until
from netns_tests.harness.process import process_title

from .support import (
    LOAD,
    OPEN,
    RULES,
    assert_put_back,
    guard_command,
    install,
    is_walled,
    start_guard,
    trial_event,
    verdict,
    wait_walled,
    wall,
)

HARMLESS = wall("tcp dport 23")


@pytest.fixture
def master(lab):
    return lab.master()


@pytest.fixture
def minion(lab, master):
    made = lab.minion(config={"master": "salt"}, hosts={"salt": master.address})
    made.host.write(RULES, OPEN)
    master.wait_start(made)
    return made


def watchers(minion):
    return [pid for pid in minion.host.pids() if "watch-guards" in process_title(pid)]


def test_what_is_kept_what_is_never_begun_and_a_command_that_fails(minion, master):
    def attempt(*arguments):
        done = minion.host.run(*guard_command(minion, *arguments), check=False)
        return done.returncode, done.stdout

    touch = ["--", "touch", "/run/began"]
    minion.host.run("mkfifo", "/run/fifo")
    for arguments, code, words in [
        (touch, 2, "nothing could be undone"),
        (["--file", RULES], 2, "name the command"),
        (["--file", RULES, "--timeout", "soon", *touch], 2, "whole seconds"),
        (["--file", RULES, "--timeout", "0", *touch], 2, "whole seconds"),
        (["--file", RULES, "--file", "/run/fifo", *touch], 1, "cannot save /run/fifo"),
        (["--undo", "echo 'open", *touch], 1, "cannot read the undo command"),
        (["--undo", "touch /run/began", "--", "no-such-program"], 1, "cannot run no-such"),
    ]:
        status, output = attempt(*arguments)
        assert (status, words in output) == (code, True), (arguments, output)
    assert not minion.host.path("/run/began").exists()

    code, trial = verdict(start_guard(minion, install(minion, HARMLESS) + "; exit 9", timeout=60))
    assert (code, trial["comment"]) == (4, "Undone: the command exited with status 9")
    assert_put_back(minion)

    code, trial = verdict(start_guard(minion, install(minion, HARMLESS), timeout=60))
    assert (code, trial["state"]) == (0, "kept")
    assert is_walled(minion)
    assert minion.status()["trials"][-1] == trial
    assert trial_event(master, minion, "kept")["trial"] == trial["trial"]
    wait_until(lambda: not watchers(minion), "the watcher to leave")
    assert [path.name for path in (minion.state_dir / "guards").iterdir()] == ["trials"]

    minion.stop()
    status, output = attempt("--file", RULES, *touch)
    assert (status, "holdfast is not running" in output) == (1, True)
    assert not minion.host.path("/run/began").exists()


def test_a_job_that_shuts_out_new_connections_and_hangs_is_undone_and_fails(minion, master):
    script = install(minion, wall()) + "; sleep 1000; touch /run/went-on"
    words = guard_command(minion, "--file", RULES, "--undo", f"'{LOAD}'", "--timeout", 5)
    jid = master.publish(minion, "cmd.run", " ".join(map(str, words)) + f" -- sh -c '{script}'")
    wait_walled(master, minion)
    assert master.ping(minion), "the connections that are there still work"
    assert "guard of `sh`: On trial" in minion.holdfast("status").stdout

    result = master.wait_return(jid, minion)
    assert result["retcode"] != 0
    assert "The doctor found: salt: " in result["return"]
    assert "(connect_timeout)" in result["return"]
    assert_put_back(minion)
    assert "sleep 1000" not in map(process_title, minion.host.pids())
    assert not minion.host.path("/run/went-on").exists()
    assert "connect_timeout" in trial_event(master, minion, "undone")["finding"]


@pytest.mark.long
@pytest.mark.parametrize(
    ("script", "cause"),
    [
        ("nft -f /etc/new.conf", "publish_unreachable"),
        ("echo 127.0.0.1 localhost > /etc/hosts", "dns_unreachable"),
        ("ip route del 10.77.0.0/16", "unreachable"),
    ],
    ids=["publish port", "resolver", "route"],
)
def test_each_part_of_a_connection_is_tried_afresh(minion, script, cause):
    minion.host.write("/etc/new.conf", wall("tcp dport 4505 tcp flags syn"))
    undo = f"{LOAD}; ip route replace 10.77.0.0/16 via 10.77.0.1 dev eth0 onlink"
    options = ["--file", "/etc/hosts", "--undo", undo, "--timeout", 5]
    done = minion.host.run(*guard_command(minion, *options, "--", "sh", "-c", script), check=False)
    assert (done.returncode, f"({cause})" in done.stdout) == (4, True), done.stdout


def test_two_guards_are_undone_in_reverse_order_also_after_a_power_cut(minion, master):
    def undo(name):
        return f"{LOAD}; echo {name} $(grep -c drop {RULES}) >> /etc/undone"

    start_guard(minion, install(minion, wall()) + "; sleep 1000", timeout=6, undo=undo("first"))
    wait_walled(master, minion)
    start_guard(minion, f": > {RULES}; sleep 1000", timeout=600, undo=undo("second"))
    wait_until(lambda: not minion.host.path(RULES).read_text(), "the second change")

    minion.host.kill_all()
    assert "is on trial" in minion.holdfast("reset", check=False).stderr
    minion.host.write("/run/boot_id", "another-boot\n")
    minion.host.run("mount", "--bind", "/run/boot_id", "/proc/sys/kernel/random/boot_id")
    assert is_walled(minion)
    minion.start()

    master.events.wait(f"holdfast/minion/{minion}/trial", count=2)
    assert minion.host.path("/etc/undone").read_text() == "second 1\nfirst 0\n"
    assert_put_back(minion)
    assert [trial["state"] for trial in minion.status()["trials"]] == ["undone"] * 2
    assert f"{minion.state_dir}/guards" in minion.holdfast("reset", "--dry-run").stdout


@pytest.mark.parametrize(
    ("ending", "number"),
    [("kill -INT $PPID $$", 2), pytest.param("kill $$", 15, marks=pytest.mark.long)],
    ids=["Ctrl-C", "kill"],
)
def test_a_command_that_is_ended_half_way_is_undone(minion, ending, number):
    options = ["--file", RULES, "--undo", LOAD, "--", "sh", "-c"]
    command = guard_command(minion, *options, f"{install(minion, HARMLESS)}; {ending}")
    done = minion.host.run("env", "--default-signal", *command, check=False)
    assert (done.returncode, f"ended by signal {number}" in done.stdout) == (4, True), done
    assert_put_back(minion)


@pytest.mark.long
def test_owners_locks_and_attributes_come_back(minion):
    top = minion.root / "resolver"
    (top / "locked").mkdir(parents=True)
    (top / "locked/resolv.conf").write_text("old")
    (top / "free").write_text("old")

    def run(script):
        return minion.host.run("sh", "-ec", f"cd {top}; {script}").stdout

    def picture():
        listing = run("lsattr -Ra . | cut -c5,6,23- | sort; stat -c '%n %U %a' * */*; grep -r . .")
        return sorted(listing.splitlines()), os.listxattr(top)

    change = (
        "chattr -i fixed locked; echo new | tee fixed free new locked/resolv.conf; chown root free;"
        "chattr +i free new locked/resolv.conf; echo changed;"
        "until [ -e ../go ]; do sleep 0.1; done"
    )
    try:
        run("echo old > fixed; chown nobody free; chattr +i fixed locked")
        before = picture()
        script = f"cd {top}; {change}; exit 1"
        command = guard_command(minion, "--file", top, "--", "sh", "-ec", script)
        guard = minion.host.spawn(*command, log="guard")
        guard.log.wait("changed")
        os.setxattr(top, "user.added", b"")
        (minion.root / "go").touch()
        code, trial = verdict(guard)
        assert (code, trial["trouble"], picture()) == (4, None, before)
    finally:
        run("chattr -R -i .")


@pytest.mark.long
def test_a_daemon_that_is_not_root_guards_its_own_jobs(lab, master):
    minion = lab.minion("humble", config={"user": "nobody"})
    master.wait_start(minion)
    minion.host.run("install", "-d", "-o", "nobody", "/run/own")
    minion.host.run("install", holdfast_binary(), "/run/holdfast-copy")

    def job(path):
        guard = f"/run/holdfast-copy guard -c {minion.config_dir} --file {path}"
        return master.call(minion, "cmd.run", f"{guard} -- sh -c 'touch /run/own/new; exit 1'")

    assert "could not be put back" in job("/etc/hosts")
    assert "Undone: the command exited with status 1" in job("/run/own")
    assert not minion.host.path("/run/own/new").exists()


@pytest.mark.long
def test_a_change_that_kills_the_daemon_is_undone_without_it(minion, master):
    guard = start_guard(minion, f"{install(minion, HARMLESS)}; kill -9 {minion.pid}", timeout=2)
    code, trial = verdict(guard)
    assert not minion.running
    assert (code, "holdfast is not running" in trial["finding"]) == (5, True)
    assert_put_back(minion)
    minion.start()
    assert trial_event(master, minion, "cut_off")["trial"] == trial["trial"]


@pytest.mark.long
@pytest.mark.parametrize("user", ["root", "nobody"])
def test_a_boot_with_no_daemon_undoes_an_open_guard_as_the_daemons_user(lab, master, user):
    minion = lab.minion("booting", config={"user": user})
    master.wait_start(minion)
    minion.host.run("install", "-d", "-o", user, "/run/own")
    minion.host.run("install", holdfast_binary(), "/run/holdfast-copy")
    options = "--file /run/own/change --undo 'id -un >/run/own/undone' --timeout 2"
    change = "sh -c 'touch /run/own/change; sleep 1000'"
    guard = f"/run/holdfast-copy guard -c {minion.config_dir} {options} -- {change}"
    master.publish(minion, "cmd.run", guard)
    wait_until(minion.host.path("/run/own/change").exists, "the change")
    minion.host.kill_all()

    minion.holdfast("watch-guards", "--after-undo", "echo revived >>/run/own/undone")
    assert not minion.host.path("/run/own/change").exists()
    assert minion.host.path("/run/own/undone").read_text().split()[-2:] == [user, "revived"]


@pytest.mark.long
def test_the_undo_outlives_the_job_and_the_watcher(minion, master):
    guard = start_guard(minion, install(minion, wall()) + "; sleep 1000", timeout=8)
    wait_walled(master, minion)
    guard.kill_family()
    (watcher,) = watchers(minion)
    os.kill(watcher, signal.SIGKILL)
    trial_event(master, minion, "undone")
    assert_put_back(minion)


@pytest.mark.long
@pytest.mark.calm
def test_a_harmless_change_may_outlast_its_timeout(minion):
    assert verdict(start_guard(minion, "sleep 9", timeout=3))[0] == 0


@pytest.mark.long
def test_a_change_that_asks_for_a_reboot_is_judged_after_it(minion):
    script = "mkdir -p /run/systemd/shutdown; touch /run/systemd/shutdown/scheduled"
    code, trial = verdict(start_guard(minion, script, timeout=60))
    assert (code, trial["state"], "going down" in trial["comment"]) == (0, "proving", True)


@pytest.mark.long
def test_with_no_master_before_it_the_trial_says_that_it_proves_nothing(lab, minion, master):
    with lab.refuse(master, source=minion) as fault:
        fault.wait_hit()
        code, trial = verdict(start_guard(minion, install(minion, HARMLESS)))
    assert (code, trial["state"], "proves nothing" in trial["comment"]) == (0, "unproven", True)
    assert is_walled(minion)


@pytest.mark.long
def test_an_undo_that_fails_leaves_the_machine_cut_off_and_says_why(minion):
    code, trial = verdict(start_guard(minion, install(minion, wall()), undo="echo oops; exit 3"))
    assert code == 5
    assert "the undo command exited with status 3; its last line: oops" in trial["trouble"]
    assert minion.host.path(RULES).read_text() == OPEN


@pytest.mark.long
def test_a_full_disk_begins_nothing(minion):
    store = minion.state_dir / "guards"
    store.mkdir()
    minion.host.run("mount", "-t", "tmpfs", "-o", "size=4k", "tmpfs", store)
    code, trial = verdict(start_guard(minion, "touch /run/began"))
    assert (code, "No space left" in trial["comment"]) == (1, True)
    assert not minion.host.path("/run/began").exists()
