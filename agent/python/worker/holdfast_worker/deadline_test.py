import pytest

from holdfast_worker.deadline import Job, outcome, timeout_of
from holdfast_worker.journal import Journal
from holdfast_worker.progress import public_id

TIMEOUTS = {"state.sls": 0, "cmd.run": 5, "state.*": 60}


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
    ("low", "shown"),
    [
        ({"__id__": "make the user", "name": "mysql -psecret"}, "make the user"),
        ({"__id__": "/etc/motd", "name": "/etc/motd"}, "/etc/motd"),
        ({"__id__": "mysql -psecret", "name": "mysql -psecret"}, None),
        ({"__id__": "https://a:secret@b/c", "name": "https://a:secret@b/c"}, None),
        ({"__id__": "secret", "name": "secret", "no_log": True}, None),
    ],
)
def test_an_id_that_may_be_a_secret_argument_is_not_shown(low, shown):
    assert public_id(low) == shown


def test_a_run_that_hangs_between_states_is_a_failure_with_the_results_that_can_be_packed():
    journal = Journal(1)
    journal.begin()
    journal.write("begun", "a", {"__id__": "a"})
    journal.write("ended", "a", {"result": True, "changes": {1: b"\xff"}})
    journal.write("ended", "b", {"result": True, "changes": object()})
    result = outcome(["Too late."], journal.read())
    done, hung = result["return"].values()
    assert done == {"result": True, "changes": {1: b"\xff"}}
    assert (result["retcode"], hung["result"], hung["comment"]) == (2, False, "Too late.")
