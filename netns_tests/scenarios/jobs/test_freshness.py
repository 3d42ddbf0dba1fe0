"""Native answers follow what Salt's Python would do, and do not depend on its health."""

import sys

import msgpack

from netns_tests.harness import DEFAULT_RELEASE, salt_program, wait_until
from netns_tests.scenarios.jobs.support import start_again, started


def hang_python(minion):
    """From the next start on. The file that this returns appears when the hung Python runs."""
    witness = minion.root / "hung"
    python = minion.root / "hanging-python"
    python.write_text(
        f"#!{sys.executable}\nimport signal\nopen('{witness}', 'w').close()\nsignal.pause()\n"
    )
    python.chmod(0o755)
    minion.toml["worker"]["python"] = str(python)
    return witness


def test_a_restarted_daemon_answers_pings_while_other_jobs_wait(shared_lab, master):
    minion = started(shared_lab, master, release=DEFAULT_RELEASE)
    kernel = master.call(minion, "grains.get", "kernelrelease")
    wait_until((minion.state_dir / "profiles").exists, "the profile to be stored")
    minion.stop()

    hung = hang_python(minion)
    minion.toml["jobs"] = {"refresh_timeout": 3600}
    mark = master.events.mark()
    minion.start()
    wait_until(hung.exists, "Python to hang")
    master.wait_ping(minion)
    held = master.publish(minion, "cmd.run", "echo at last")
    wait_until(lambda: master.call(minion, "saltutil.find_job", held).get("queued"), "a wait")
    assert not master.events.matching(f"salt/minion/{minion}/start", mark)

    # The wait ends by itself, on the grains of the last run and a pillar fetched without Python.
    minion.stop()
    master.set_pillar("cmd_blacklist_glob: [\"{{ grains['kernelrelease'] }}\"]")
    minion.toml["jobs"] = {"refresh_timeout": 0.5}
    start_again(master, minion)
    assert master.wait_return(held, minion)["return"] == "at last"
    assert "is not permitted" in master.call(minion, "cmd.run", kernel)
    assert minion.status()["jobs"]["groups"][0]["native_only"]


def test_a_custom_module_replaces_the_native_function_even_without_python(shared_lab, master):
    minion = started(shared_lab, master, release=DEFAULT_RELEASE)
    master.write_files({"_modules/test.py": "def ping():\n    return 'custom'\n"})
    try:
        assert master.call(minion, "saltutil.sync_modules") == ["modules.test"]
    finally:
        (master.file_root / "_modules/test.py").unlink()
    wait_until(lambda: master.call(minion, "test.ping") == "custom", "the custom module")
    stored = minion.state_dir / "profiles"
    refusal = msgpack.packb("test.ping") + msgpack.packb(False)
    wait_until(lambda: stored.exists() and refusal in stored.read_bytes(), "the stored verdict")
    minion.stop()

    minion.toml["worker"]["python"] = str(salt_program("python")) + "-removed"
    start_again(master, minion)
    assert "needs Salt's Python" in master.call(minion, "test.ping")
    assert master.call(minion, "cmd.run", "echo native") == "native"


def test_a_refresh_changes_native_targeting_and_blackout(shared_lab, master):
    minion = started(shared_lab, master, release=DEFAULT_RELEASE)
    master.set_pillar({"tier": "gold", "minion_blackout": True})
    master.call(minion, "saltutil.refresh_pillar", wait=True)
    jid = master.publish("tier:gold", "cmd.run", "true", tgt_type="pillar")
    assert "blackout mode" in master.wait_return(jid, minion)["return"]


def test_each_group_is_judged_by_its_own_pillar(shared_lab, master):
    other = shared_lab.master("other", pillar={"cmd_blacklist_glob": ["*"]})
    minion = shared_lab.minion(masters=[master, other])
    master.wait_start(minion)
    other.wait_start(minion)
    assert master.call(minion, "cmd.run", "echo mine") == "mine"
    assert "is not permitted" in other.call(minion, "cmd.run", "echo mine")

    # In one group, a switch of master brings that master's pillar.
    minion.stop()
    minion.config.update(master_type="failover", master_alive_interval=0.5)
    start_again(master, minion)
    assert master.call(minion, "cmd.run", "echo mine") == "mine"
    mark = other.events.mark()
    with shared_lab.refuse(master, source=minion) as fault:
        fault.wait_hit()
        other.wait_start(minion, mark)
        assert "is not permitted" in other.call(minion, "cmd.run", "echo mine")
