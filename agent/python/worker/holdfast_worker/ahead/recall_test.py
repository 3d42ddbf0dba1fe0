import os

from holdfast_worker.ahead import recall
from holdfast_worker.ahead.questions import HASH, Question
from holdfast_worker.ahead.recall import Recall, Recalled

STEPS = [Recalled("one", True, [Question(HASH, "base", "top.sls"), Question(HASH, "dev", "é")])]


def test_it_is_read_back_and_is_private(tmp_path):
    Recall(str(tmp_path / "kept"), "job").save(STEPS)
    assert Recall(str(tmp_path / "kept"), "job").steps == STEPS
    assert (tmp_path / "kept/job").stat().st_mode & 0o077 == 0


def test_any_damage_makes_it_empty(tmp_path):
    Recall(str(tmp_path), "job").save(STEPS)
    whole = (tmp_path / "job").read_bytes()
    for place in range(len(whole)):
        for damaged in (
            whole[:place],
            whole[:place] + bytes([whole[place] ^ 1]) + whole[place + 1 :],
        ):
            (tmp_path / "job").write_bytes(damaged)
            assert Recall(str(tmp_path), "job").steps == []


def test_a_newer_one_is_left_untouched(tmp_path):
    (tmp_path / "job").write_bytes(b"holdfast-ahead 2\nmore")
    memory = Recall(str(tmp_path), "job")
    memory.save(STEPS)
    assert memory.steps == []
    assert (tmp_path / "job").read_bytes() == b"holdfast-ahead 2\nmore"


def test_it_is_bounded(tmp_path):
    for number in range(2 * recall.MOST_FILES):
        Recall(str(tmp_path), f"job{number}").save(STEPS)
    assert len(os.listdir(tmp_path)) == recall.MOST_FILES
    many = [Question(HASH, "base", f"file{n}") for n in range(recall.MOST_QUESTIONS)]
    Recall(str(tmp_path), "large").save([Recalled("a", False, many), Recalled("b", False, many)])
    kept = Recall(str(tmp_path), "large").steps
    assert sum(len(step.asked) for step in kept) == recall.MOST_QUESTIONS


def test_a_directory_that_cannot_be_made_is_no_error(tmp_path):
    (tmp_path / "file").touch()
    Recall(str(tmp_path / "file/kept"), "job").save(STEPS)
    assert Recall(str(tmp_path / "file/kept"), "job").steps == []
