"""The state `holdfast.guarded` puts the rest of a run on trial."""

import pytest
import yaml

from netns_tests.scenarios.releases import CURRENT

from .support import LOAD, OPEN, RULES, assert_put_back, is_walled, wait_walled, wall


@pytest.fixture(scope="module")
def master(module_lab):
    return module_lab.master()


@pytest.fixture(scope="module", params=CURRENT)
def started(request, module_lab, master):
    minion = module_lab.minion(release=request.param, toml={"trial": {"timeout": 60}})
    master.wait_start(minion)
    return minion


@pytest.fixture
def minion(started):
    started.host.write(RULES, OPEN)
    started.host.run("sh", "-c", f"{LOAD}; rm -f /run/last")
    return started


def publish(master, minion, rules, *, load=None, hang=False, test=False, last="true", **guard):
    arguments = {"files": [RULES], "undo": LOAD, **guard}
    states = {
        "guard": {"holdfast.guarded": [{key: value} for key, value in arguments.items()]},
        "rules": {"file.managed": [{"name": RULES}, {"contents": rules}]},
        "load": {"cmd.wait": [{"name": LOAD}, {load or "watch": [{"file": "rules"}]}]},
        "hang": {"module.run": [{"test.sleep": [{"length": 1000 if hang else 0}]}]},
        "last": {"cmd.run": [{"name": f"touch /run/last; {last}"}]},
    }
    master.write_files({"firewall.sls": "#!yaml\n" + yaml.safe_dump(states, sort_keys=False)})
    return master.publish(minion, "state.apply", "firewall", kwarg={"test": test})


def outcome(master, minion, jid):
    result = master.wait_return(jid, minion)
    return result["retcode"], {key.split("_|-")[1]: one for key, one in result["return"].items()}


def test_a_harmless_run_is_kept_and_a_test_arms_nothing(master, minion):
    before = minion.status()["trials"]
    code, states = outcome(master, minion, publish(master, minion, wall(), test=True))
    assert (code, states["guard"]["result"], states["rules"]["result"]) == (0, True, None)
    assert minion.status()["trials"] == before

    code, states = outcome(
        master, minion, publish(master, minion, wall("tcp dport 23"), parallel=True)
    )
    assert (code, states["guard"]["changes"]) == (0, {})
    assert states["guard"]["comment"].startswith("Kept: ")
    assert is_walled(minion)
    assert minion.status()["trials"][-1]["timeout_seconds"] == 60


@pytest.mark.parametrize(
    ("guard", "words"),
    [
        ({"files": ["/dev/null"]}, "cannot save /dev/null"),
        ({"file": RULES}, "and not file"),
        pytest.param({"timeout": "soon"}, "timeout takes seconds", marks=pytest.mark.long),
        pytest.param({"files": ["etc/rules"]}, "absolute paths", marks=pytest.mark.long),
    ],
)
def test_nothing_runs_after_a_guard_that_cannot_begin(master, minion, guard, words):
    code, states = outcome(master, minion, publish(master, minion, wall(), **guard))
    assert (code, words in states["guard"]["comment"]) == (2, True), states["guard"]
    assert states["last"]["comment"].startswith("Not run: ")
    assert_put_back(minion)


def test_a_run_that_cuts_off_and_hangs_is_stopped_undone_and_fails(master, minion):
    jid = publish(master, minion, wall("tcp dport { 4505, 4506 }"), hang=True, timeout=6)
    wait_walled(master, minion)
    code, states = outcome(master, minion, jid)
    assert (code, states["guard"]["result"]) == (2, False)
    assert "Undone: " in states["guard"]["comment"]
    assert "(connect_timeout)" in states["guard"]["comment"]
    assert states["hang"]["comment"].startswith("Stopped: ")
    assert states["last"]["comment"].startswith("Not run: ")
    assert not minion.host.path("/run/last").exists()
    assert_put_back(minion)


@pytest.mark.parametrize("load", ["watch", pytest.param("listen", marks=pytest.mark.long)])
def test_a_file_that_cannot_be_loaded_is_put_back(master, minion, load):
    code, states = outcome(master, minion, publish(master, minion, "nonsense", load=load))
    assert (code, states["rules"]["result"]) == (2, True)
    assert states["guard"]["comment"] == "Undone: the state load failed"
    assert_put_back(minion)


@pytest.mark.long
def test_a_failure_that_is_no_part_of_the_change_undoes_nothing(master, minion):
    jid = publish(master, minion, wall("tcp dport 23"), last="false")
    code, states = outcome(master, minion, jid)
    assert (code, states["last"]["result"], states["guard"]["result"]) == (2, False, True)
    assert is_walled(minion)


@pytest.mark.long
def test_a_listener_at_the_very_end_is_guarded_too(master, minion):
    code, states = outcome(
        master, minion, publish(master, minion, wall(), load="listen", timeout=6)
    )
    assert (code, states["listener_load"]["result"]) == (2, True)
    assert states["guard"]["comment"].startswith("Undone: ")
    assert_put_back(minion)


@pytest.mark.long
def test_a_single_state_has_no_rest_to_guard(master, minion):
    (state,) = master.call(minion, "state.single", "holdfast.guarded", "x", undo="true").values()
    assert (state["result"], "a whole run" in state["comment"]) == (False, True)
