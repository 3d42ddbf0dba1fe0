"""Orchestrations that something other than salt-run or the API starts, or that outlive a master."""

import pytest

from netns_tests.harness import RELEASES, salt_program, wait_until

from .orchestrating import Background, app_agent, app_log, by_id, received, sls, waits_of
from .support import extended_master, wait_for_engine

pytestmark = [pytest.mark.long, pytest.mark.parametrize("release", RELEASES)]

VALUE = {"comment": "__slot__:salt:holdfast.value(w, word)", "require": ["w"]}


def runs(master):
    return master.runner("holdfast.orchestrations")


def test_a_scheduled_one_is_not_taken_for_cut_off(lab, release):
    job = {"function": "state.orchestrate", "args": ["nightly"], "hours": 1, "run_on_start": True}
    master = extended_master(lab, release=release, config={"schedule": {"o": job}}, start=False)
    master.write_files({"nightly.sls": sls({"w": received("go", parallel=True)})})
    master.start()
    wait_for_engine(master)
    waits_of(master)
    (jid,) = runs(master)
    master.fire("go", {})
    wait_until(lambda: jid not in runs(master), "it to end")
    assert master.runner("holdfast.orchestrations", jid)[jid]["state"] == "ended"


def test_those_of_the_reactor_share_a_process_and_nothing_else(lab, release):
    reactor = [{"begin/*": ["salt://react.sls"]}]
    master = extended_master(lab, release=release, config={"reactor": reactor})
    files = {"react.sls": "o: {runner.state.orchestrate: [args: [mods: {{ tag[6:] }}]]}"}
    for word in ("left", "right"):
        states = {"w": received(word), "value": {"test.configurable_test_state": VALUE}}
        files[f"{word}.sls"] = sls(states)
    master.write_files(files)
    wait_until(lambda: master.runner("reactor.list"), "the reactor to listen")
    for count, word in enumerate(("left", "right"), 1):
        master.fire(f"begin/{word}", {})
        waits_of(master, count)

    for word, remaining in (("left", ["right"]), ("right", [])):
        mark = master.events.mark()
        master.fire(word, {"word": word})
        ended = master.events.wait("salt/run/*/ret", mark, lambda d: "state.orch" in d["fun"])
        (results,) = ended.data["return"]["data"].values()
        assert by_id(results)["value"]["comment"] == word
        assert [run["sls"] for run in runs(master).values()] == remaining


def test_one_goes_on_after_another_that_it_ran_as_a_step(lab, release):
    master = extended_master(lab, release=release)
    master.write_files({"inner.sls": sls({"nothing": {"test.nop": {}}})})
    states = {
        "w": received("go"),
        "inner": {"salt.runner": {"name": "state.orchestrate", "mods": "inner"}},
        "value": {"test.configurable_test_state": VALUE},
    }
    run = Background(master, sls(states))
    waits_of(master)
    master.fire("go", {"word": "outer"})
    assert run.results()["value"]["comment"] == "outer"
    assert runs(master) == {}


def test_a_rollout_that_outlives_a_restart_of_the_master_goes_on(lab, release):
    master = extended_master(lab, release=release)
    first, _ = (app_agent(lab, master, name) for name in ("web01", "web02"))
    (first.root / "hold-deploy").touch()
    rollout = {"name": "cmd.run", "tgt": "web*", "arg": ["myapp deploy"], "ttl": 600}
    master.write_files({"web.sls": sls({"web": {"holdfast.rolled_out": rollout}})})
    command = (salt_program("salt-run", release), "-c", master.config_dir, "state.orch", "web")
    master.host.spawn(*command, log="salt-run", env=master.env)
    wait_until(app_log(master).exists, "the first machine's turn")
    (jid,) = runs(master)
    master.restart()
    (first.root / "hold-deploy").unlink()

    # From the job cache, as salt-run 3006 trips over its closed bus before it prints the result.
    (cached,) = wait_until(lambda: master.cached_returns(jid), "the result").values()
    (results,) = cached["return"]["return"]["data"].values()
    assert by_id(results)["web"]["comment"] == "Up: web01, web02."
