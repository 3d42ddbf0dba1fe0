"""How many requests a run makes, as the master counts them, and how it treats a slow master."""

import shutil

import pytest

from netns_tests.harness import REQUEST_PORT, wait_until
from netns_tests.scenarios.ahead.support import formulas, last_counts, written
from netns_tests.scenarios.releases import CURRENT
from netns_tests.scenarios.saltext.support import extended_master
from netns_tests.scenarios.worker.support import assert_succeeded

pytestmark = pytest.mark.long

# A backend that has no files. It notes each request, and can make the master slow.
WATCHER = """
import os, time

def envs():
    return []

def _note(what):
    with open(os.path.join(__opts__["root_dir"], "asked"), "a") as asked:
        print(what, file=asked)

def file_list(load):
    _note("a listing")
    return []

def find_file(path, saltenv="base", **_):
    _note(path)
    if os.path.exists(os.path.join(__opts__["root_dir"], "slow")):
        time.sleep(0.15)
    return {"path": "", "rel": ""}
"""


def watched_master(lab, files):
    config = {"fileserver_backend": ["watcher", "roots"], "fileserver_list_cache_time": 1}
    master = lab.master(config=config, files=files, start=False)
    (master.root / "modules/fileserver").mkdir(parents=True)
    (master.root / "modules/fileserver/watcher.py").write_text(WATCHER)
    master.config["module_dirs"] = [str(master.root / "modules")]
    master.start()
    return master


def far_minion(lab, master, name="minion", round_trip=0.03, **options):
    minion = lab.minion(name, release=master.release, start=False, **options)
    lab.slow_link(minion, round_trip)
    minion.start()
    master.wait_start(minion)
    master.wait_ping(minion)
    return minion


def asked(master):
    path = master.root / "asked"
    return len(path.read_text().splitlines()) if path.exists() else 0


@pytest.mark.calm  # a master that is short of CPU cuts a batch of answers short
@pytest.mark.parametrize("release", CURRENT)
def test_with_the_extension_a_run_takes_a_few_requests(lab, release):
    master = extended_master(lab, release=release, files=formulas())
    minion = far_minion(lab, master)
    assert_succeeded(master.call(minion, "state.apply"), 51)
    assert len(written(minion)) == 150
    assert last_counts(minion)[1] <= 20

    minion.restart()
    master.wait_ping(minion)
    assert_succeeded(master.call(minion, "state.apply"), 51)
    questions, requests = last_counts(minion)
    assert questions > 350 and requests == 2


def test_the_master_is_asked_less_than_by_salt_minion(lab):
    master = watched_master(lab, formulas(4, 30))
    minions = [far_minion(lab, master, "ours"), far_minion(lab, master, "theirs", 0, kind="salt")]

    def compare(allowance=0):
        counts = []
        for minion in minions:
            before = asked(master)
            assert_succeeded(master.call(minion, "state.apply"))
            counts.append(asked(master) - before)
        assert 0 < counts[0] <= counts[1] + allowance
        assert written(minions[0]) == written(minions[1])

    compare()
    compare()
    # Every state is an effect, and then all that the last run needed is wrong.
    for minion in minions:
        shutil.rmtree(minion.root / "out")
    compare()
    master.write_files({"top.sls": "base: {'*': [other]}", "other.sls": "other: test.nop"})
    compare(allowance=32)


def test_asking_ahead_gives_way_when_the_master_is_slow(lab):
    master = watched_master(lab, formulas(1, 250))
    minion = far_minion(lab, master, round_trip=0.1)
    assert_succeeded(master.call(minion, "state.apply"))

    def connections():
        return len(minion.host.connections(REQUEST_PORT))

    wait_until(lambda: connections() == 1, "the connections of the first run to close")
    mark = minion.log.mark()
    jid = master.publish(minion, "state.apply")
    wait_until(lambda: connections() > 8, "questions to go side by side")
    (master.root / "slow").touch()
    assert master.ping(minion)
    wait_until(lambda: connections() <= 6, "most connections to fall idle and close")
    assert master.call(minion, "saltutil.find_job", jid), "the run ended before it gave way"
    (master.root / "slow").unlink()
    assert_succeeded(master.wait_return(jid, minion)["return"])
    assert len(master.events.matching(f"salt/minion/{minion}/start")) == 1, minion.log.text(mark)
