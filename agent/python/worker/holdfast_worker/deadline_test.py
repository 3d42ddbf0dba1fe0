import os

import pytest

from holdfast_worker import stand_in
from holdfast_worker.commands import Returned, returned_by_function, returned_by_state
from holdfast_worker.deadline import Job, timeout_of
from holdfast_worker.journal import Journal
from holdfast_worker.progress import Progress, descriptor, private_ids, public_id

TIMEOUTS = {"state.sls": 0, "cmd.run": 5, "state.*": 60}
LATE = stand_in.Ending("Too late.")


@pytest.mark.parametrize(
    ("function", "metadata", "seconds"),
    [
        ("state.apply", None, 60),
        ("state.sls", None, 0),
        ("test.ping", "not a map", 0),
        ("state.apply", {"holdfast": {"timeout": 0.5}}, 0.5),
        ("state.apply", {"holdfast": {"timeout": 0}}, 0),
        ("state.apply", {"holdfast": {"timeout": "soon"}}, 60),
        ("state.apply", {"holdfast": {"timeout": True}}, 60),
        (["cmd.run", "state.apply"], None, 65),
        (["cmd.run", "test.ping"], None, 0),
    ],
)
def test_a_deadline_is_the_jobs_own_or_its_functions(function, metadata, seconds):
    job = Job("1", {"fun": function, "metadata": metadata}, [], {}, in_ledger=True)
    assert timeout_of(job, TIMEOUTS) == seconds


@pytest.mark.parametrize(
    ("low", "is_private"),
    [
        ({"__id__": "make the user", "name": "mysql -psecret"}, False),
        ({"__id__": "/etc/motd", "name": "/etc/motd"}, False),
        ({"__id__": "mysql -psecret", "name": "mysql -psecret"}, True),
        ({"__id__": "https://a:secret@b/c", "name": "https://a:secret@b/c"}, True),
        ({"__id__": "secret", "name": "secret", "no_log": True}, True),
    ],
)
def test_an_id_that_may_be_a_secret_argument_is_not_shown(low, is_private):
    name = low["__id__"]
    assert public_id(low) == (None if is_private else name)
    for other in (name, f"listener_{name}"):
        shown = public_id({"__id__": other, "name": "another"}, private_ids([low]))
        assert shown == (None if is_private else other)


def test_progress_takes_the_descriptor_that_was_set_aside():
    Progress()
    assert "holdfast-progress" in os.readlink(f"/proc/self/fd/{descriptor()}")


@pytest.mark.parametrize(
    ("function", "arguments", "returned"),
    [
        ("cmd.run", ["cat template hide_output"], Returned(None)),
        ("cmd.run", ["id", {"hide_output": False}], Returned(None)),
        ("cmd.run", ["id", {"hide_output": True}], None),
        ("cmd.run", ["id", "hide_output=True"], None),
        ("cmd.run", ["id {{ pillar.secret }}", {"template": "jinja"}], Returned("")),
        ("cmd.retcode", ["id"], Returned(None, ())),
        ("cmd.run_stderr", ["id"], Returned(None, ("stderr",))),
        ("mysql.query", ["id"], None),
    ],
)
def test_no_more_is_told_of_a_command_than_salt_would_return(function, arguments, returned):
    assert returned_by_function(function, arguments) == returned


def test_a_command_that_the_cmd_state_does_not_run_itself_is_not_told():
    assert returned_by_state({"state": "cmd", "fun": "run", "name": "id"}) is None


@pytest.fixture
def journal(monkeypatch):
    monkeypatch.setattr("signal.signal", lambda *_: None)
    journal = Journal(1)
    journal.begin()
    return journal


def test_a_run_that_hangs_between_states_is_a_failure_with_the_results_that_can_be_packed(journal):
    journal.subject = "a"
    journal.write("begun", {"__id__": "a"})
    journal.write("ended", "b", {"result": True, "changes": object()})
    journal.write("ended", "c", {"result": True, "changes": {(1, 2): "packed, but not unpacked"}})
    journal.write("ended", "a", {"result": True, "changes": {1: b"\xff"}})
    result = stand_in.of_function(LATE, journal.read())
    done, hung = result["return"].values()
    assert done == {"result": True, "changes": {1: b"\xff"}}
    assert (result["retcode"], hung["result"], hung["comment"]) == (2, False, "Too late.")


def test_each_of_several_functions_has_its_own_outcome(journal):
    journal.write("called", 0)
    journal.write("returned", "done", 0)
    journal.write("called", 1)
    names = ["test.echo", "test.sleep", "test.echo"]
    assert stand_in.of_several(LATE, journal.read(), names, ordered=True) == {
        "return": ["done", "ERROR: Too late.", "ERROR: No result. Too late."],
        "retcode": [0, 1, 1],
        "success": [True, False, False],
    }
    by_name = stand_in.of_several(LATE, journal.read(), names, ordered=False)
    assert by_name["return"] == {"test.echo": "done", "test.sleep": "ERROR: Too late."}
