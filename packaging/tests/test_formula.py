"""The formula, run by a real master on real salt-minions."""

import contextlib
import json
import shutil

import pytest

from netns_tests.harness import REPOSITORY

from .container import Container, built
from .layout_steps import accept, set_up, unit_that_answers
from .look_alikes import BUNDLE, ONEDIR

FLEET = {"web1": ONEDIR, "web2": BUNDLE, "web3": ONEDIR}


@pytest.fixture
def formula(master):
    shutil.copytree(REPOSITORY / "packaging/examples/formula", master.file_root, dirs_exist_ok=True)
    shutil.copy(built("holdfast_*.deb"), master.file_root / "holdfast.deb")
    return master


@pytest.fixture
def fleet(formula, shared_lab):
    with contextlib.ExitStack() as running:
        machines = {}
        for name, layout in FLEET.items():
            # Never started: it lends its host.
            lender = shared_lab.minion(name, exact_id=True, accepted=False, start=False)
            machine = machines[name] = Container(lender.host)
            running.callback(machine.close)
            machine.wait_booted()
            machine.run("rm -f /etc/apt/sources.list /etc/apt/sources.list.d/*")
            set_up(machine, formula, layout, name)
            machine.run(f"systemctl enable --now {layout.name}")
            accept(formula, name)
        yield machines


def roll_out(master, *flags, **settings):
    """The exit code, and the result of each step that ran."""
    pillar = f"pillar={json.dumps({'holdfast': settings})}"
    run = master.start_cli(
        "salt-run",
        "--out=json",
        "--log-level=quiet",
        "state.orchestrate",
        "holdfast.rollout",
        pillar,
        *flags,
    )
    code = run.wait(timeout=900)
    text = run.log.text()
    (steps,) = json.loads(text[text.index("{") :])["data"].values()
    return code, steps if isinstance(steps, list) else {
        step["__id__"]: step for step in steps.values()
    }


def results(steps):
    return {name: step["result"] for name, step in steps.items()}


def test_a_fleet_is_switched_in_batches_and_a_failure_stops_it(formula, fleet, shared_lab):
    master = formula
    arch = fleet["web1"].run("dpkg --print-architecture").stdout.strip()
    settings = {"target": "web*", "sources": {arch: "salt://holdfast.deb"}}
    code, steps = roll_out(master, "test=True", batch=3, **settings)
    assert results(steps) == {"batch 1 adopts": None}, steps
    assert not fleet["web1"].path("/usr/bin/holdfast").exists()

    # web2 passes every check, but there the service cannot start.
    fleet["web2"].run("mkdir /etc/systemd/system/holdfast.service.d")
    fault = fleet["web2"].path("/etc/systemd/system/holdfast.service.d/fault.conf")
    fault.write_text("[Service]\nExecStartPre=/bin/false\n")
    code, steps = roll_out(master, batch=1, **settings)
    assert [name for name, good in results(steps).items() if not good] == ["batch 2 is checked"], (
        steps
    )
    assert (code, len(steps)) == (1, 6)
    assert "venv-salt-minion is back" in json.dumps(steps["batch 2 is checked"])
    answering = [unit_that_answers(master, name) for name in FLEET]
    assert answering == ["holdfast", "venv-salt-minion", "salt-minion"]
    assert not fleet["web3"].path("/usr/bin/holdfast").exists()

    fault.unlink()
    first_pid = fleet["web1"].unit("MainPID")
    shared_lab.minion("web4", exact_id=True, start=False)
    code, steps = roll_out(master, batch=3, **settings)
    assert [name for name, good in results(steps).items() if not good] == [
        "machines that did not answer"
    ], steps
    assert (code, len(steps)) == (1, 4)
    assert steps["machines that did not answer"]["comment"].endswith(": web4")
    assert [unit_that_answers(master, name) for name in FLEET] == ["holdfast"] * 3
    assert fleet["web1"].unit("MainPID") == first_pid

    code, steps = roll_out(master, **settings | {"target": list(FLEET), "target_type": "list"})
    assert (code, list(results(steps).values())) == (0, [True] * 3), steps


def test_a_rollout_that_names_no_machine_fails(formula):
    for settings, cause in (
        ({}, "name the machines"),
        ({"target": "*", "batch": "10%"}, "a number of machines"),
        ({"target": "nobody*"}, "matches no machine"),
    ):
        code, errors = roll_out(formula, **settings)
        assert (code, cause in errors[0]) == (1, True), errors
