"""A job's change of how the minion connects is on trial. A person's is not."""

import shutil

import pytest

from netns_tests.harness import DEFAULT_RELEASE, holdfast_binary, key_pair, wait_until

from .support import LOAD, OPEN, RULES, install, start_guard, trial_event, verdict, wall


@pytest.fixture(scope="module")
def old(module_lab):
    return module_lab.master("old")


@pytest.fixture(scope="module")
def new(module_lab):
    return module_lab.master("new")


@pytest.fixture
def minion(shared_lab, old, new):
    made = shared_lab.minion(config={"master": old.address}, toml={"trial": {"timeout": 3}})
    (made.config_dir / "minion.d").mkdir()
    old.wait_start(made)
    wait_until((made.state_dir / "connection/key-minion_master.pub").exists, "the copy of the pin")
    return made


def set_option(minion, line):
    return f"echo '{line}' > {minion.config_dir}/minion.d/job.conf"


def reload(minion):
    return f"{holdfast_binary()} reload -c {minion.config_dir}"


def settings(minion):
    return minion.status().get("connection_settings", {}).get("state")


def masters(minion):
    return [row["name"] for row in minion.status()["masters"]]


def wait_settings(minion, state):
    wait_until(lambda: settings(minion) == state, f"the settings to be {state}")


def author_is_known(minion):
    """A command that waits until the daemon has seen who changed the master."""
    return f"until grep -qs master {minion.state_dir}/connection/edits; do sleep 0.05; done"


def test_a_master_that_has_not_accepted_the_key_is_left_until_it_has(minion, old, new):
    new.remove_key(minion)
    script = f"{set_option(minion, f'master: {new.address}')}; {reload(minion)}"
    assert "on trial" in old.call(minion, "cmd.run", script)
    new.wait_key(minion, "pending")
    assert "(key_pending)" in trial_event(old, minion, "undone")["finding"]
    assert "The old settings are in force" in minion.holdfast("status").stdout

    # Neither a restart nor a person's edit of something else puts the job's change in force.
    with (minion.config_dir / "minion.d/job.conf").open("a") as file:
        file.write("log_level: info\n")
    minion.restart()
    old.wait_ping(minion)
    assert (settings(minion), masters(minion)) == ("undone", [old.address])
    assert new.address in (minion.config_dir / "minion.d/job.conf").read_text()

    new.accept_key(minion)
    new.wait_ping(minion)
    assert (settings(minion), masters(minion)) == ("in_force", [new.address])


def test_a_persons_edit_is_never_undone(shared_lab, minion, old):
    assert old.call(minion, "cmd.run", "echo a job just before") == "a job just before"
    nowhere = shared_lab.unused_address()
    minion.host.run("sh", "-c", f"{set_option(minion, f'master: {nowhere}')}; {reload(minion)}")
    assert (settings(minion), masters(minion)) == ("in_force", [nowhere])
    minion.restart()
    wait_settings(minion, "in_force")
    assert masters(minion) == [nowhere]


def test_an_edit_stays_a_jobs_when_a_person_touches_its_file(shared_lab, minion, old):
    old.call(minion, "cmd.run", set_option(minion, f"master: {shared_lab.unused_address()}"))
    minion.host.run("sh", "-c", author_is_known(minion))
    minion.stop()
    with (minion.config_dir / "minion.d/job.conf").open("a") as file:
        file.write("log_level: info\n")
    minion.start()
    old.wait_ping(minion)
    assert settings(minion) != "in_force"


def test_an_edit_stays_a_persons_when_a_job_touches_its_file(shared_lab, minion, old):
    nowhere = shared_lab.unused_address()
    minion.host.run("sh", "-c", set_option(minion, f"master: {nowhere}"))
    # Files are dated by a coarse clock.
    minion.host.run("sleep", "0.05")
    touch = f"echo 'log_level: info' >> {minion.config_dir}/minion.d/job.conf"
    old.call(minion, "cmd.run", f"{author_is_known(minion)}; {touch}")
    minion.holdfast("reload")
    assert (settings(minion), masters(minion)) == ("in_force", [nowhere])


def test_a_persons_edit_does_not_put_a_jobs_in_force(shared_lab, minion, old, new):
    old.call(minion, "cmd.run", f"{set_option(minion, 'master_port: 4507')}; {reload(minion)}")
    assert settings(minion) != "in_force"
    minion.host.run("sleep", "0.05")
    minion.config["master"] = new.address
    minion.write_config()
    minion.holdfast("reload")
    assert masters(minion) == [new.address]
    new.wait_ping(minion)
    minion.restart()
    new.wait_ping(minion)
    assert settings(minion) != "in_force"


def test_salt_call_counts_as_a_job_until_it_ends(shared_lab, minion, old):
    nowhere = shared_lab.unused_address()
    edit = ["--local", "file.write", minion.config_dir / "minion.d/job.conf", f"master: {nowhere}"]
    minion.salt_call(*edit, "--no-parse=args")
    assert "on trial" in minion.holdfast("reload").stdout
    assert old.ping(minion)

    assert '"jobs": []' in minion.holdfast("jobs", "--json").stdout
    minion.host.run("sleep", "0.05")
    elsewhere = shared_lab.unused_address()
    minion.host.run("sh", "-c", f"{set_option(minion, f'master: {elsewhere}')}; {reload(minion)}")
    assert (settings(minion), masters(minion)) == ("in_force", [elsewhere])


@pytest.mark.long
def test_salt_call_is_still_noticed_after_the_cache_is_wiped(shared_lab, minion, old):
    cache = minion.root / "var/cache/salt/minion"
    shutil.rmtree(cache)
    wait_until((cache / "holdfast_unlisted/proc").exists, "the new watch")
    edit = set_option(minion, f"master: {shared_lab.unused_address()}")
    minion.salt_call("--local", "cmd.run", edit, "python_shell=True")
    minion.restart()
    trial_event(old, minion, "undone")


@pytest.mark.long
def test_salt_call_sets_up_a_machine_that_has_had_no_master(shared_lab, old):
    minion = shared_lab.minion("fresh", config={"master": shared_lab.unused_address()})
    wait_until((minion.state_dir / "connection/config").exists, "the first copy")
    (minion.config_dir / "minion.d").mkdir()
    edit = set_option(minion, f"master: {old.address}")
    minion.salt_call("--local", "cmd.run", edit, "python_shell=True")
    assert "on trial" not in minion.holdfast("reload").stdout
    assert masters(minion) == [old.address]


@pytest.mark.parametrize(
    "run",
    [
        "schedule",
        pytest.param("unlisted", marks=pytest.mark.long),
        pytest.param("startup_states", marks=pytest.mark.long),
    ],
)
def test_a_state_run_of_the_minions_own_is_a_job(shared_lab, old, run):
    job = {"function": "state.sls", "args": ["typo"], "hours": 1, "run_on_start": True}
    config = {
        "schedule": {"schedule": {"hourly": job}},
        "unlisted": {"schedule": {"hourly": {**job, "jid_include": False}}},
        "startup_states": {"startup_states": "sls", "sls_list": ["typo"]},
    }[run]
    minion = shared_lab.minion(
        run,
        masters=[old],
        release=DEFAULT_RELEASE,
        config=config,
        toml={"trial": {"timeout": 3}},
        start=False,
    )
    (minion.config_dir / "minion.d").mkdir()
    edit = set_option(minion, "master_port: 4507")
    old.write_files({"typo.sls": f'typo:\n  cmd.run:\n    - name: "{edit}; {reload(minion)}"\n'})
    minion.start()
    assert "(refused)" in trial_event(old, minion, "undone")["finding"]
    assert old.ping(minion)


@pytest.mark.long
def test_a_new_id_does_not_put_the_jobs_other_changes_in_force(minion, old):
    renamed = f"{minion}-renamed"
    old.call(minion, "cmd.run", set_option(minion, f"{{id: {renamed}, master_port: 4507}}"))
    minion.restart()
    old.wait_key(renamed, "pending")
    old.accept_key(renamed)
    old.wait_ping(renamed)
    wait_settings(minion, "undone")


@pytest.mark.long
def test_a_new_root_dir_keeps_the_old_key_until_the_new_one_is_accepted(minion, old):
    root = minion.root / "elsewhere"
    old.call(minion, "cmd.run", set_option(minion, f"root_dir: {root}"))
    minion.restart()
    assert "(key_rejected)" in trial_event(old, minion, "undone")["finding"]
    assert (root / "etc/salt/pki/minion/minion.pub").read_text() != minion.public_key()
    assert old.ping(minion)


@pytest.mark.long
def test_a_job_that_drops_the_include_of_the_master_is_undone(minion, old):
    (minion.config_dir / "site.conf").write_text(f"master: {minion.config.pop('master')}\n")
    minion.config["include"] = "site.conf"
    minion.write_config()
    minion.holdfast("reload")
    old.call(minion, "cmd.run", f"sed -i /^include/d {minion.config_dir}/minion; {reload(minion)}")
    assert "salt: " in trial_event(old, minion, "undone")["finding"]
    assert masters(minion) == [old.address]


@pytest.mark.long
def test_a_key_file_needs_no_reload_to_go_on_trial(shared_lab, minion, old):
    (minion.config_dir / "other.pub").write_text(key_pair("next").public)
    old.call(
        minion, "cmd.run", f"cd {minion.config_dir}; cp other.pub pki/minion/minion_master.pub"
    )
    with shared_lab.refuse(old, source=minion):
        wait_until(lambda: not minion.status()["connected"], "the connection to be lost")
    old.wait_ping(minion)
    wait_settings(minion, "undone")


@pytest.mark.long
def test_a_pin_that_a_slow_disk_takes_late_is_copied_too(shared_lab, old):
    minion = shared_lab.minion("slow", masters=[old], accepted=False, start=False)
    minion.config["acceptance_wait_time"] = 1
    trace = minion.root / "trace"
    slow = ["-e", "trace=fsync", "-e", "inject=fsync:delay_enter=300000"]
    minion.start("strace", "-D", "-f", "--seccomp-bpf", "-o", trace, *slow)
    wait_until((minion.state_dir / "connection/config").exists, "the first copies")
    old.wait_key(minion, "pending")
    old.accept_key(minion)
    old.wait_start(minion)
    assert "DELAYED" in trace.read_text()
    wait_until((minion.state_dir / "connection/key-minion_master.pub").exists, "the pin's copy")


@pytest.mark.long
@pytest.mark.parametrize("by_salt", [False, True], ids=["rm", "regen_keys"])
def test_a_key_that_is_retired_is_on_no_trial(shared_lab, old, by_salt):
    minion = shared_lab.minion("retiring", masters=[old], release=DEFAULT_RELEASE)
    old.wait_start(minion)
    copy = minion.state_dir / "connection/key-minion_master.pub"
    wait_until(copy.exists, "the copy of the pin")
    if by_salt:
        old.call(minion, "saltutil.regen_keys")
        old.wait_key(minion, "denied")
        wait_until(lambda: not copy.exists(), "the copy to go")
    else:
        old.call(minion, "cmd.run", f"rm {minion.pki_dir}/*")
    minion.restart()
    old.wait_key(minion, "denied")
    assert wait_until(lambda: settings(minion), "the daemon") == "in_force"


@pytest.mark.long
def test_a_master_that_the_rest_of_the_job_shuts_out_is_not_moved_to(shared_lab, minion, old, new):
    go = minion.root / "go"
    script = (
        f"{set_option(minion, f'master: {new.address}')}; {reload(minion)};"
        f"until [ -e {go} ]; do sleep 0.1; done; {install(minion, wall(f'ip daddr {new.address}'))}"
    )
    minion.host.write(RULES, OPEN)
    # The guard keeps the new settings waiting for longer than their timeout.
    guard = start_guard(minion, f"until [ -e {go}.guard ]; do sleep 0.1; done", timeout=600)
    wait_until(lambda: minion.status()["trials"], "the guard")
    jid = old.publish(minion, "cmd.run", script)
    wait_settings(minion, "proved")
    go.touch()
    assert old.wait_return(jid, minion)["retcode"] == 0
    assert minion.host.knock(new.address, 4506, timeout=0.2) != "open"
    go.with_suffix(".guard").touch()
    assert verdict(guard)[0] == 0
    wait_settings(minion, "undone")
    assert old.ping(minion)

    minion.host.run("sh", "-c", f"echo '{OPEN}' > {RULES}; {LOAD}")
    new.wait_ping(minion)


@pytest.mark.long
def test_a_start_on_the_last_good_config_goes_on_with_the_trial(shared_lab, minion, old):
    edit = set_option(minion, f"master: {shared_lab.unused_address()}")
    old.call(minion, "cmd.run", f"{edit}; {reload(minion)}")
    with (minion.config_dir / "minion.d/job.conf").open("a") as file:
        file.write("master_port: many\n")
    minion.restart()
    old.wait_ping(minion)
    assert minion.status()["config"]["refused_at"] == "start"
    wait_settings(minion, "undone")


@pytest.mark.long
def test_a_state_run_goes_on_with_the_old_master_and_its_files(shared_lab, old):
    minion = shared_lab.minion(
        "formula", masters=[old], release=DEFAULT_RELEASE, toml={"trial": {"timeout": 3}}
    )
    old.wait_start(minion)
    states = f"""
{minion.config_dir}/minion.d/job.conf:
  file.managed:
    - contents: "master: {shared_lab.unused_address()}"
    - makedirs: True
reload:
  cmd.run:
    - name: {reload(minion)}
/etc/motd:
  file.managed:
    - source: salt://motd
"""
    old.write_files({"move.sls": states, "motd": "hello"})
    assert old.job(minion, "state.apply", "move")["retcode"] == 0
    wait_settings(minion, "undone")
    old.set_pillar({"from": "old"})
    assert old.call(minion, "pillar.items") == {"from": "old"}
    assert old.call(minion, "cp.get_file_str", "salt://motd") == "hello"


@pytest.mark.long
def test_the_result_reaches_the_old_master_before_it_is_left(minion, old, new):
    minion.toml["trial"]["timeout"] = 100
    minion.write_config()
    go = minion.root / "go"
    wait = f"until [ -e {go} ]; do sleep 0.1; done; echo done"
    script = f"{set_option(minion, f'master: {new.address}')}; {reload(minion)} >/dev/null; {wait}"
    jid = old.publish(minion, "cmd.run", script)
    wait_settings(minion, "proved")
    minion.restart()
    wait_settings(minion, "proved")
    go.touch()
    assert old.wait_return(jid, minion)["return"] == "done"
    new.wait_ping(minion)
    assert masters(minion) == [new.address]


@pytest.mark.long
@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ("echo 'master_port: 4507' > minion.d/job.conf", "refused"),
        ("echo 'transport: tcp' > minion.d/job.conf", "wrong_transport"),
        (
            f"echo 'master_finger: {':'.join(['ab'] * 32)}' > minion.d/job.conf",
            "master_key_mismatch",
        ),
        ("cp other.pub pki/minion/minion_master.pub", "master_key_mismatch"),
        ("echo damaged > pki/minion/minion.pem", "key_file_error"),
        ("rm pki/minion/*; echo 'master_port: 4507' > minion.d/job.conf", "refused"),
    ],
    ids=["port", "transport", "fingerprint", "pinned key", "own key", "all keys"],
)
def test_a_bad_change_is_undone_at_a_later_restart(minion, old, change, cause):
    (minion.config_dir / "other.pub").write_text(key_pair("next").public)
    assert old.job(minion, "cmd.run", f"cd {minion.config_dir}; {change}")["retcode"] == 0
    old.call(minion, "cmd.run", "true")
    minion.restart()
    assert f"({cause})" in trial_event(old, minion, "undone")["finding"]
    assert old.ping(minion)


@pytest.mark.long
def test_a_job_that_kills_the_daemon_after_its_edit_still_returns(shared_lab, minion, old):
    nowhere = shared_lab.unused_address()
    edit = set_option(minion, f"master: {nowhere}")
    stored = f"until [ -e {minion.state_dir}/connection/jobs ]; do sleep 0.05; done"
    jid = old.publish(minion, "cmd.run", f"{edit}; {stored}; kill -9 {minion.pid}; echo killed")
    minion.process.wait()
    minion.start()
    assert old.wait_return(jid, minion)["return"] == "killed"
    wait_settings(minion, "undone")

    minion.holdfast("reload", "--no-trial")
    assert (settings(minion), masters(minion)) == ("in_force", [nowhere])


@pytest.mark.long
def test_a_second_job_mends_what_the_first_broke(minion, old):
    old.call(minion, "cmd.run", f"{set_option(minion, 'master_port: 4507')}; {reload(minion)}")
    wait_settings(minion, "undone")
    old.call(minion, "cmd.run", f"{set_option(minion, '')}; {reload(minion)}")
    assert settings(minion) == "in_force"
    assert minion.status()["masters"][0]["sign_ins"] == 1
