"""Wherever a job hangs, its deadline holds, and its return tells no more and no less than is so."""

import json
import re

import pytest

from netns_tests.harness import wait_until
from netns_tests.harness.process import process_title

from .support import Gate, assert_succeeded, started_minion

pytestmark = pytest.mark.long

# Long enough for a starved machine to bring every job to where it hangs.
SECONDS = 90
PASSED = f"The job passed its deadline of {SECONDS} s and was ended."
HANG = "echo so far; sleep 600"
SECRET = "echo hunter2; sleep 600"
CHANGED = {"test.succeed_with_changes": []}


def cmd(name, function="run", **options):
    return {f"cmd.{function}": [{"name": name}, *({key: value} for key, value in options.items())]}


RUNS = {
    "unless": {"stuck": cmd("true", unless=SECRET)},
    "slot": {"stuck": cmd("true", cwd=f"__slot__:salt:cmd.shell('{SECRET}')")},
    "script": {"stuck": cmd("salt://hang.sh", "script", args="hunter2")},
    "hidden": {"stuck": cmd("sh -c 'echo hunter$((2)); sleep 600'", hide_output=True)},
    "terminal": {"stuck": cmd(HANG, use_vt=True)},
    "runas": {"stuck": cmd(HANG, runas="daemon", shell="/bin/sh", cwd="/", timeout=600)},
    "service": {"stuck": cmd("echo so far; sleep 601 & echo $! > /run/service.pid")},
    "retry": {"stuck": cmd("false", retry={"attempts": 2, "interval": 600})},
    "prereq": {
        "first": cmd("true", prereq=[{"cmd": "stuck"}]),
        "stuck": cmd("true", onlyif=SECRET),
    },
    "watch": {"first": CHANGED, "stuck": cmd(HANG, "wait", watch=[{"test": "first"}])},
    "listen": {"first": CHANGED, HANG: {"cmd.wait": [{"listen": [{"test": "first"}]}]}},
    "parallel": {
        "quick": cmd("sleep 2; echo done", parallel=True),
        "beside": cmd(HANG, parallel=True),
        "quiet": cmd("sleep 600", parallel=True, no_log=True),
        "stuck": cmd(HANG),
    },
}


def within(seconds):
    return {"metadata": {"holdfast": {"timeout": seconds}}}


def sleepers(minion):
    return [pid for pid in minion.host.pids() if process_title(pid).strip() == "sleep 600"]


def by_id(states):
    named = {state["__id__"]: state for state in states.values()}
    assert len(named) == len(states)
    return named


@pytest.fixture(scope="module")
def master(module_lab, release):
    with module_lab.scope():
        yield module_lab.master(release=release)


@pytest.fixture(scope="module")
def hung(module_lab, master):
    """The return of each job. They all hang at once, so that the deadline is waited for once."""
    files = {f"{name}.sls": "#!json\n" + json.dumps(states) for name, states in RUNS.items()}
    files["outer.sls"] = "include: [inner]"
    files["inner.sls"] = f"{{{{ salt['cmd.shell']('{SECRET}') }}}}"
    master.write_files({**files, "hang.sh": f"#!/bin/sh\n{HANG}\n"})
    master.set_pillar({"secret": "hunter2"})
    with module_lab.scope():
        minion = started_minion(module_lab, master, config={"process_count_max": 50})

        def publish(function, *arguments, **keywords):
            return master.publish(minion, function, *arguments, kwarg=keywords, **within(SECONDS))

        jids = {name: publish("state.apply", name, concurrent=True) for name in [*RUNS, "outer"]}
        template = "sleep 600 # {{ pillar.secret }}"
        jids["template"] = publish("cmd.shell", template, template="jinja")
        jids["stopped"] = publish("cmd.shell", "echo so far; kill -STOP 0; sleep 600")
        jids["stopped natively"] = publish("cmd.run", "echo so far; kill -STOP 0; sleep 600")
        jids["several"] = publish(["test.echo", "cmd.shell", "test.ping"], ["hi"], [HANG], [])

        def listener():
            progress = master.call(minion, "saltutil.find_job", jids["listen"]).get("progress", {})
            return progress.get("function") == "cmd.mod_watch" and progress

        progress = wait_until(listener, "the listener to hang")
        returns = {name: master.wait_return(jid, minion) for name, jid in jids.items()}
        assert sleepers(minion) == []
        yield {**returns, "progress of the listener": progress}


@pytest.mark.parametrize(
    ("run", "lines", "output"),
    [
        ("unless", ["Check: unless", "Programs: .*sleep"], None),
        ("prereq", ["Check: onlyif", "Programs: .*sleep"], None),
        ("slot", ["Programs: .*sleep"], None),
        ("hidden", ["Programs: .*sleep"], None),
        ("retry", [], None),
        ("script", ["Command: salt://hang.sh"], "so far"),
        ("terminal", [f"Command: {HANG}"], "so far"),
        ("runas", [f"Command: {HANG}"], "so far"),
        ("service", ["Command: .*service.pid"], "so far"),
        ("watch", [f"Command: {HANG}"], "so far"),
    ],
)
def test_the_state_that_hung_is_named(hung, run, lines, output):
    stuck = by_id(hung[run]["return"])["stuck"]
    assert stuck["result"] is False
    assert re.fullmatch("\n".join([PASSED, *lines]), stuck["comment"])
    assert stuck["changes"].get("stdout") == output


def test_nothing_is_told_that_salt_would_keep_to_itself(hung):
    assert [name for name, result in hung.items() if "hunter2" in str(result)] == []
    assert hung["progress of the listener"]["id"] is None
    assert "Programs: " in hung["template"]["return"]


def test_the_sls_that_hung_as_it_was_rendered_is_named(hung):
    assert hung["outer"]["return"].startswith(f"ERROR: {PASSED}\nRendering: inner\nPrograms: ")


def test_each_parallel_state_has_its_own_result(hung):
    states = by_id(hung["parallel"]["return"])
    assert {
        name: (each["result"], each["changes"].get("stdout")) for name, each in states.items()
    } == {
        "quick": (True, "done"),
        "beside": (False, "so far"),
        "quiet": (False, None),
        "stuck": (False, "so far"),
    }
    assert all("__run_num__" in state for state in states.values())


def test_a_job_that_is_stopped_with_all_its_processes_ends(hung):
    for name in ("stopped", "stopped natively"):
        assert hung[name]["return"].startswith(f"ERROR: {PASSED}")
        assert hung[name]["return"].endswith("Output so far:\nso far")


def test_each_of_several_functions_has_its_own_result(hung):
    assert hung["several"]["return"] == {
        "test.echo": "hi",
        "cmd.shell": f"ERROR: {PASSED}\nCommand: {HANG}\nOutput so far:\nso far",
        "test.ping": f"ERROR: No result. {PASSED}",
    }
    assert hung["several"]["retcode"] == {"test.echo": 0, "cmd.shell": 1, "test.ping": 1}


def test_a_run_that_waits_for_another_keeps_its_deadline_and_loses_none_of_it(shared_lab, master):
    seconds = 30
    master.write_files({"fine.sls": "ok: test.nop", "hangs.sls": json.dumps({"stuck": cmd(HANG)})})
    minion = started_minion(shared_lab, master, toml={"jobs": {"timeout": {"state.sls": seconds}}})
    gate = Gate(minion)
    master.publish(minion, "state.single", "cmd.run", gate.command)
    gate.wait_reached()

    minion.config |= {"startup_states": "sls", "sls_list": ["fine"]}
    minion.config["schedule"] = {
        "parked": {"function": "state.apply", "args": ["hangs"], "kwargs": {"queue": True}}
        | {"hours": 1, "run_on_start": True, **within(seconds)}
    }
    mark = master.events.mark()
    minion.restart()
    master.wait_start(minion, since=mark)
    wait_until(lambda: list(minion.root.glob("**/queued_*.p")), "the scheduled run to be parked")
    counted = master.publish(minion, "state.sls", "fine", kwarg={"queue": 9})
    wait_until(lambda: list(minion.root.glob(f"**/state_queue/{counted}")), "that one to wait")
    # It shows that their time has passed.
    clock = master.publish(minion, "test.sleep", 600, **within(seconds + 1))
    assert "deadline" in master.wait_return(clock, minion)["return"]
    gate.open()

    def returned(**fields):
        def is_wanted(data):
            return fields.items() <= data.items() and "schedule" not in data

        return master.events.wait(f"salt/job/*/ret/{minion}", mark, where=is_wanted).data["return"]

    assert_succeeded(returned(jid=counted))
    assert_succeeded(returned(fun_args=[["fine"]]))
    assert f"deadline of {seconds} s" in by_id(returned(fun="state.apply"))["stuck"]["comment"]
