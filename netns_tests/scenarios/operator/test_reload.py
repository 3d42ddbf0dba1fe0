"""A reload changes what was changed, and nothing else."""

import signal

import pytest

from netns_tests.harness import PUBLISH_PORT, wait_until

from .support import add_hook, report, rows, wait_row

# No false alarm on a busy machine, which would open spare connections.
CALM = {"link": {"probe_timeout": 20}}


@pytest.fixture(scope="module")
def second(module_lab):
    return module_lab.master("second")


@pytest.fixture
def minion(shared_lab, master, second):
    made = shared_lab.minion(config={"master": master.address}, toml=CALM)
    master.wait_start(made)
    return made


def subscription(master, minion):
    return [link for link in master.host.connections(PUBLISH_PORT) if link[2] == minion.address]


def reload(minion, **config):
    minion.config.update(config)
    minion.write_config()
    return report(minion, "reload")


def test_a_master_is_added_during_a_job_and_removed_again(minion, master, second):
    began, go = minion.host.directory / "began", minion.host.directory / "go"
    script = f"echo once >> {began}; until [ -e {go} ]; do sleep 0.1; done; echo survived"
    jid = master.publish(minion, "cmd.run", script)
    wait_until(began.exists, "the job to begin")
    before = subscription(master, minion)
    assert len(before) == 1

    assert reload(minion, master=[master.address, second.address])[0] == 0
    second.wait_start(minion)
    assert second.ping(minion)
    go.touch()
    assert master.wait_return(jid, minion)["return"] == "survived"
    assert began.read_text() == "once\n"

    assert reload(minion, master=master.address)[0] == 0
    wait_until(lambda: not subscription(second, minion), "the removed master to be left")
    assert list(rows(minion)) == [master.address]
    assert subscription(master, minion) == before
    assert rows(minion)[master.address]["sign_ins"] == 1
    assert report(minion, "history")[1]["outages"] == []


def test_a_replaced_master_fires_the_hooks(minion, master, second):
    notes = minion.host.log("notes")
    for event in ("on_connect", "on_disconnect"):
        add_hook(minion, f"{event}/note", f"echo $HOLDFAST_EVENT $HOLDFAST_MASTER >> {notes.path}")
    minion.config["master"] = second.address
    minion.write_config()
    minion.process.signal(signal.SIGHUP)
    notes.wait(f"^disconnect {master.address}")
    notes.wait(f"^connect {second.address}")
    assert second.ping(minion)


def test_a_broken_file_is_refused_and_the_old_config_stays(minion, master, second):
    status, answer = reload(minion, master=second.address, master_port="many")
    assert status == 1
    assert f"{minion.config_dir}/minion:" in answer["error"]
    assert "master_port" in answer["error"]
    assert "the last reload was refused" in minion.holdfast("status").stdout
    event = master.events.wait(f"holdfast/minion/{minion}/config_refused").data["data"]
    assert (event["at"], "master_port" in event["errors"][0]) == ("reload", True)

    mark = minion.log.mark()
    minion.process.signal(signal.SIGHUP)
    minion.log.wait("the old one stays", since=mark)
    assert list(rows(minion)) == [master.address]
    assert master.ping(minion)

    status, answer = reload(minion, master=master.address, master_port=4506, id="another")
    assert (status, "needs a restart" in answer["error"]) == (1, True)
    assert reload(minion, id=minion.id, master_alive_check=30)[1]["warnings"]
    assert minion.status()["config"] == {"ok": True, "problem": None, "refused_at": None}


def test_level_hooks_metrics_and_intervals_change_in_place(shared_lab, master):
    config = {"master_alive_interval": 3600}
    minion = shared_lab.minion(masters=[master], config=config, toml=CALM)
    master.wait_start(minion)
    before = subscription(master, minion)
    log_file = minion.root / "var/log/salt/minion"
    add_hook(minion, "on_disconnect/hang", "exec sleep 3600")

    minion.toml.update(hooks={"timeout": 0.2}, metrics={"file": "/new.prom"})
    assert reload(minion, log_level="info", master_alive_interval=0.2)[0] == 0
    wait_until(lambda: log_file.exists() and "is reloaded" in log_file.read_text(), "the new file")
    wait_until((minion.root / "new.prom").exists, "the metrics")
    assert subscription(master, minion) == before

    # At the old interval, nothing would be sent for an hour.
    with shared_lab.refuse(master, source=minion) as fault:
        fault.wait_hit()
        minion.log.wait("hang failed: ran over 0.2 s")
    wait_row(minion, master.address, state="connected")


def test_reload_without_a_daemon(shared_lab):
    assert report(shared_lab.minion(start=False), "reload")[0] == 3
