"""Salt's functions and states, on one minion that the tests share."""

import hashlib
import json
import random
import shutil
from pathlib import Path

import pytest

from netns_tests.harness import wait_until

from .support import Gate, assert_succeeded, refresh_pillar, started_minion, unmasked

FORMULA = Path(__file__).with_name("formula")
PILLAR = (FORMULA / "pillar/webapp.sls").read_text() + "role: web\n"


@pytest.fixture(scope="module")
def master(module_lab, release):
    with module_lab.scope():
        config = {"file_recv": True, "peer": {".*": ["test.echo"]}}
        master = module_lab.master(release=release, config=config, pillar=PILLAR)
        shutil.copytree(FORMULA, master.file_root, dirs_exist_ok=True)
        yield master


@pytest.fixture(scope="module")
def minion(module_lab, master):
    config = {"grains": {"role": "web"}, "mine_functions": {"test.echo": ["mined"]}}
    return started_minion(module_lab, master, config=config)


def change_pillar(master, minion, extra=""):
    master.set_pillar(PILLAR + extra)
    refresh_pillar(master, minion)


def test_the_master_finds_the_minion_by_its_pillar_before_any_state_has_run(master, minion):
    """The first test: a state run would give the master the pillar by another way."""

    def is_found(target):
        return minion.id in master.runner("cache.pillar", target, tgt_type="pillar")

    assert (is_found("role:web"), is_found("role:db")) == (True, False)
    by_pillar = master.publish("role:web", "test.ping", tgt_type="pillar")
    assert master.wait_return(by_pillar, minion)["return"] is True

    master.set_pillar(PILLAR.replace("role: web", "role: db"))
    refresh_pillar(master, minion)
    assert (is_found("role:web"), is_found("role:db")) == (False, True)
    change_pillar(master, minion)


def test_a_formula_is_previewed_applied_and_then_changes_nothing(master, minion):
    home = minion.root / "srv/webapp"
    preview = master.call(minion, "state.highstate", test=True)
    assert {state["result"] for state in preview.values()} == {None}
    assert not home.exists()

    applied = master.job(minion, "state.apply")
    assert_succeeded(applied["return"], count=8)
    assert (applied["retcode"], applied["out"]) == (0, "highstate")
    assert (home / "webapp.conf").read_text().splitlines() == [
        f"host = {minion}",
        "workers = 8",
        "log_level = warning",
        "poller = epoll",
        f"secret = s3cret-for-{minion}",
    ]
    assert json.loads((home / "sites/blog.json").read_text())["aliases"] == ["news", "diary"]
    assert (home / "static/css/site.css").exists()
    wait_until(lambda: master.call(minion, "grains.get", "webapp-deployed") is True, "the grain")

    again = master.call(minion, "state.apply")
    assert_succeeded(again, count=8)
    assert [name for name, state in again.items() if state["changes"]] == []
    assert (home / "reloads").read_text() == "reloaded\n"
    assert len(master.events.matching("salt/auth")) == 1


def test_parallel_states_overlap_and_each_reaches_the_master(master, minion):
    gate = Gate(minion, "parallel")
    sls = f"""
waits:
  cmd.run: [name: {json.dumps(gate.command)}, parallel: True]
{minion.root}/parallel.open:
  file.managed: [source: salt://webapp/defaults.yaml, parallel: True]
"""
    master.write_files({"parallel.sls": sls})
    assert_succeeded(master.call(minion, "state.apply", "parallel"), count=2)


def test_a_second_state_run_is_refused_or_queued(master, minion):
    gate = Gate(minion, "queue")
    first = master.publish(minion, "state.single", "cmd.run", gate.command)
    gate.wait_reached()
    assert first in master.call(minion, "state.single", "test.nop", "refused")[0]

    options = {"kwarg": {"queue": True}, "metadata": {"ticket": 7}}
    queued = master.publish(minion, "state.single", "test.nop", "queued", **options)
    wait_until(lambda: list(minion.root.glob(f"**/queued_*_{queued}.p")), "the job to be parked")
    gate.open()
    returned = master.wait_return(queued, minion)
    assert_succeeded(returned["return"])
    assert returned["metadata"] == {"ticket": 7}
    assert_succeeded(master.wait_return(first, minion)["return"])


def test_binary_files_travel_both_ways(master, minion):
    content = random.Random(1).randbytes(2_500_000)
    (master.file_root / "blob").write_bytes(content)
    copy = str(minion.root / "blob")
    assert master.call(minion, "cp.get_file", "salt://blob", copy) == copy
    assert master.call(minion, "cp.push", copy) is True
    pushed = master.cache_dir / f"minions/{minion}/files{copy}"
    assert hashlib.sha256(pushed.read_bytes()).digest() == hashlib.sha256(content).digest()


def test_the_mine_is_filled_at_the_start_and_by_hand(master, minion):
    def mined(name):
        return master.call(minion, "mine.get", "*", name)

    wait_until(lambda: mined("test.echo") == {minion.id: "mined"}, "the configured function")
    assert master.call(minion, "mine.send", "kernel", "kernel", mine_function="grains.get")
    wait_until(lambda: mined("kernel") == {minion.id: "Linux"}, "what was sent")


def test_a_job_publishes_to_its_peers_and_sends_events(master, minion):
    assert master.call(minion, "publish.publish", "*", "test.echo", "hi", timeout=60) == {
        minion.id: "hi"
    }
    assert master.call(minion, "event.send", "deploy/done", {"build": 12}) is True
    assert master.events.wait("deploy/done").data["data"]["build"] == 12


def test_synced_code_is_used_also_where_the_daemon_has_a_function_of_that_name(master, minion):
    files = {
        "_grains/rack.py": "def rack():\n    return {'rack': 'r7', 'slots': (1, 2)}\n",
        "_modules/grains.py": "def ls():\n    return type(__grains__['slots']).__name__\n",
        "_modules/steps.py": "def walk():\n    yield {'left': 1}\n    yield {'right': 2}\n",
        "_executors/shout.py": (
            "def execute(opts, data, func, args, kwargs):\n    return func(*args).upper()\n"
        ),
        "_returners/note.py": (
            "def returner(ret):\n"
            "    with open(__opts__['root_dir'] + '/note', 'w') as note:\n"
            "        note.write(ret['return'])\n"
        ),
    }
    master.write_files(files)
    master.runner("fileserver.clear_file_list_cache")
    assert master.call(minion, "saltutil.sync_all")["grains"] == ["grains.rack"]

    assert master.call(minion, "grains.ls") == "tuple"
    by_grain = master.publish("rack:r7", "test.echo", "matched", tgt_type="grain")
    assert master.wait_return(by_grain, minion)["return"] == "matched"

    walk = master.job(minion, "steps.walk")
    assert walk["return"] == {"left": 1, "right": 2}
    assert len(master.events.matching(f"salt/job/{walk['jid']}/prog/{minion}/*")) == 2

    shouted = master.publish(minion, "test.echo", "hi", module_executors=["shout"], ret="note")
    assert master.wait_return(shouted, minion)["return"] == "HI"
    note = minion.root / "note"
    wait_until(lambda: note.exists() and note.read_text() == "HI", "the returner")

    (master.file_root / "_modules/grains.py").unlink()
    master.runner("fileserver.clear_file_list_cache")
    master.call(minion, "saltutil.sync_modules")
    assert "rack" in master.call(minion, "grains.ls")


def test_several_functions_in_one_job(master, minion):
    jid = master.publish(minion, ["test.echo", "cmd.retcode"], ["one"], ["exit 3"])
    assert master.wait_return(jid, minion)["return"] == {"test.echo": "one", "cmd.retcode": 3}


def test_a_result_that_cannot_be_sent_becomes_a_clear_failure(master, minion):
    master.write_files({"_modules/odd.py": "def give():\n    return object()\n"})
    master.runner("fileserver.clear_file_list_cache")
    master.call(minion, "saltutil.sync_modules")
    returned = master.job(minion, "odd.give")
    assert returned["success"] is False
    assert "serialize" in returned["return"]


def test_a_custom_matcher_decides_in_python(master, minion):
    matcher = "def match(tgt, opts=None, minion_id=None):\n    return 'please' in tgt\n"
    master.write_files({"_matchers/list_match.py": matcher})
    master.runner("fileserver.clear_file_list_cache")
    assert master.call(minion, "saltutil.sync_matchers", refresh=True) == ["matchers.list_match"]
    master.call(minion, "test.version")  # It waits for the refresh.
    missed = master.publish([minion.id], "test.version", tgt_type="list")
    matched = master.publish([minion.id, "please"], "test.version", tgt_type="list")
    assert master.wait_return(matched, minion)["return"] == master.release
    assert master.events.matching(f"salt/job/{missed}/ret/*") == []

    (master.file_root / "_matchers/list_match.py").unlink()
    master.runner("fileserver.clear_file_list_cache")
    master.call(minion, "saltutil.sync_matchers", refresh=True)


def test_pillar_changes_only_on_a_refresh_and_a_blackout_holds_for_every_function(master, minion):
    master.set_pillar(PILLAR + "stage: two\n")
    assert unmasked(master, minion, "stage") is None
    change_pillar(master, minion, "stage: two\n")
    by_pillar = master.publish("stage:two", "test.ping", tgt_type="pillar")
    assert master.wait_return(by_pillar, minion)["return"] is True
    assert unmasked(master, minion, "stage") == "two"

    change_pillar(master, minion, "minion_blackout: True\nminion_blackout_whitelist: [test.echo]")
    for function in ("test.ping", "test.version"):
        assert "blackout mode" in master.call(minion, function)
    assert master.call(minion, "test.echo", "allowed") == "allowed"
    change_pillar(master, minion)
    assert master.call(minion, "test.ping") is True


def test_a_change_of_the_minions_environment_reaches_later_jobs(master, minion):
    master.call(minion, "environ.setenv", {"STAGE": "blue"}, update_minion=True)
    assert master.call(minion, "environ.get", "STAGE") == "blue"
    assert master.call(minion, "cmd.run", "echo $STAGE") == "blue"
