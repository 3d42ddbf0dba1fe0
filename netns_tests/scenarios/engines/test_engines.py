"""Engines change while the minion runs, and a change touches one engine alone."""

import os
import signal

from netns_tests.harness import wait_until
from netns_tests.harness.process import process_stat, process_title
from netns_tests.scenarios.engines.support import (
    DIARIST,
    diarist,
    diary,
    refresh_pillar,
    rows,
    running,
    synced_minion,
    titled,
)


def test_config_pillar_and_code_each_restart_only_their_own_engine(shared_lab, master, release):
    master.set_pillar({"colour": "red", "engines": [{"paged": diarist("p1")}]})
    config = {"engines": [{"filed": diarist("f1")}, "test"]}
    minion = synced_minion(shared_lab, master, release=release, config=config)
    first = running(minion, "filed", "paged", "test")
    assert master.events.wait("diarist/f1").data["data"]["colour"] == "red"
    master.events.wait("diarist/p1")
    assert process_title(first["filed"]) == "salt-engine filed"
    assert len({process_stat(pid)[1] for pid in first.values()}) == 1, "they have one parent"

    refresh_pillar(master, minion, {"colour": "blue", "engines": {"paged": diarist("p1")}})
    refresh_pillar(master, minion, "{{ this does not render")
    assert master.call(minion, "pillar.keys", "_errors") != []
    assert running(minion, "filed", "paged", "test") == first

    refresh_pillar(master, minion, {"engines": {"paged": diarist("p2"), "new": diarist("n1")}})
    master.events.wait("diarist/p2")
    second = running(minion, "filed", "new", "paged", "test")
    assert (second["filed"], second["test"]) == (first["filed"], first["test"])
    assert diary(minion, first["paged"]) == ["start p1", "stop", "finally"]

    minion.config["engines"] = ["test"]
    minion.write_config()
    minion.holdfast("reload")
    del second["filed"]
    assert running(minion, "new", "paged", "test") == second

    master.write_files({"_engines/diarist.py": DIARIST.replace("first", "second")})
    assert master.call(minion, "saltutil.sync_engines") == ["engines.diarist"]
    for word in ("p2", "n1"):
        master.events.wait(f"diarist/{word}", where=lambda e: e["data"]["version"] == "second")
    assert running(minion, "new", "paged", "test")["test"] == first["test"]


def test_the_execution_module_manages_engines_across_restarts(shared_lab, master, release):
    minion = synced_minion(shared_lab, master, release=release, config={"engines": ["test"]})

    def refusal(function, *args, **options):
        answer = master.job(minion, f"engines.{function}", *args, **options)
        assert (answer["retcode"], answer["return"]["result"]) == (1, False)
        return answer["return"]["comment"]

    preview = master.call(minion, "engines.add", "diarist", word="one", test=True)
    assert (preview["result"], preview["changes"]) == (None, {"diarist": "added"})
    stock = running(minion, "test")["test"]
    assert master.call(minion, "engines.add", "diarist", word="one")["result"] is True
    master.events.wait("diarist/one")
    first = running(minion, "diarist", "test")["diarist"]

    assert "not available" in refusal("add", "nonsense")
    assert "wrod" in refusal("modify", "diarist", wrod="two")
    assert "defined in config" in refusal("delete", "test")
    assert "name must be" in refusal("add", "a/b", engine_module="test")
    assert master.call(minion, "engines.delete", "nonsense")["result"] is True
    assert running(minion, "diarist", "test") == {"diarist": first, "test": stock}

    master.call(minion, "engines.modify", "diarist", word="two")
    master.events.wait("diarist/two")
    master.call(minion, "engines.restart", "diarist")
    master.events.wait("diarist/two", count=2)
    listed = master.call(minion, "engines.list")
    assert (listed["diarist"]["options"], listed["diarist"]["restarts"]) == ({"word": "two"}, 2)
    assert listed["test"]["pid"] == stock
    assert listed["test"]["memory_bytes"] > 1 << 20
    assert listed["test"]["cpu_seconds"] > 0
    assert f" {stock} " in minion.holdfast("engines").stdout

    minion.restart()
    master.events.wait("diarist/two", count=3)
    master.call(minion, "engines.delete", "diarist")
    running(minion, "test")


def test_none_is_doubled_or_orphaned_and_a_stubborn_one_is_killed(shared_lab, master):
    script = {"cmd": "sleep 600.5"}
    config = {"engines": {"mule": diarist("mule", stubborn=True), "script": script}}
    minion = synced_minion(shared_lab, master, config=config, toml={"worker": {"stop_timeout": 5}})
    master.events.wait("diarist/mule")
    old = running(minion, "mule", "script")
    (old_sleep,) = wait_until(lambda: titled(minion, "sleep 600.5"), "the script to run")

    minion.kill()
    minion.start()
    master.events.wait("diarist/mule", count=2)
    assert process_stat(old["mule"])[:1] in ([], ["Z"])
    assert diary(minion, old["mule"]) == ["start mule", "stop", "ignored SIGTERM"]
    new = running(minion, "mule", "script")
    wait_until(lambda: old_sleep not in minion.host.pids(), "the old script to end")
    (new_sleep,) = wait_until(lambda: titled(minion, "sleep 600.5"), "the script to run again")

    os.kill(int(process_stat(new["mule"])[1]), signal.SIGKILL)
    master.events.wait("diarist/mule", count=3)
    assert not {new_sleep, *new.values()} & set(minion.host.pids())

    minion.config["engines"] = []
    minion.toml["worker"]["stop_timeout"] = 0.5
    minion.write_config()
    minion.holdfast("reload")
    running(minion)
    minion.log.wait("engine mule is killed: it did not stop within 0.5 s")
    wait_until(lambda: not titled(minion, "salt_worker.py engines"), "their parent to leave")
    assert not titled(minion, "salt-engine")


def test_a_crash_loop_backs_off_and_missing_code_starts_once_it_is_synced(shared_lab, master):
    config = {"engines": {"flaky": diarist("f", crash=True), "late": {"word": "late"}}}
    minion = synced_minion(shared_lab, master, config=config)
    line = minion.log.wait("engine flaky failed: RuntimeError: out of cheese", count=3)
    assert 3 <= float(line.split()[-2]) <= 4, "the third delay is four times the first"
    assert "not available" in rows(minion)["late"]["last_failure"]

    master.write_files({"_engines/late.py": DIARIST})
    master.call(minion, "saltutil.sync_engines")
    master.events.wait("diarist/late")
