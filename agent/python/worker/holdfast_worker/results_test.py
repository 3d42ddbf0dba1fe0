import types

import salt.payload

from holdfast_worker.results import Origin, Results


def results_in(directory, handed_over):
    daemon = types.SimpleNamespace(hand_over=lambda kind, load: handed_over.append((kind, load)))
    results = Results(str(directory), daemon, "web01")
    results.origin = Origin("key", "master")
    return results


def test_a_result_is_one_private_file(tmp_path):
    handed_over = []
    results_in(tmp_path, handed_over).deliver({"return": 1})
    (file,) = tmp_path.iterdir()
    assert (file.suffix, file.stat().st_mode & 0o777, handed_over) == (".result", 0o600, [])
    content = {"version": 1, "master": "master", "attempt": "", "job": "key", "load": {"return": 1}}
    assert salt.payload.loads(file.read_bytes()) == {**content, "minion": "web01"}


def test_a_result_that_the_disk_will_not_take_goes_to_the_daemon(tmp_path):
    handed_over = []
    results_in(tmp_path / "missing", handed_over).deliver({"return": 1})
    ((kind, load),) = handed_over
    assert (kind, load.content["load"]) == ("result", {"return": 1})
