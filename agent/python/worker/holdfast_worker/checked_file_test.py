import os

import pytest

from holdfast_worker import checked_file


@pytest.fixture
def path(tmp_path):
    path = tmp_path / "kept"
    checked_file.write(str(path), "maker", {"key": b"value"})
    assert checked_file.read(str(path), "maker") == {"key": b"value"}
    return path


def test_it_is_private_and_only_for_its_maker(path):
    assert path.stat().st_mode & 0o777 == 0o600
    assert checked_file.read(str(path), "another") is None


def test_no_damaged_or_shortened_file_is_believed(path):
    whole = path.read_bytes()
    for place in range(len(whole)):
        for damaged in (
            whole[:place],
            whole[:place] + bytes([whole[place] ^ 1]) + whole[place + 1 :],
        ):
            path.write_bytes(damaged)
            assert checked_file.read(str(path), "maker") is None


def test_one_that_others_could_have_written_is_not_believed(path, monkeypatch):
    link = path.with_name("link")
    link.symlink_to(path)
    assert checked_file.read(str(link), "maker") is None
    with monkeypatch.context() as patch:
        patch.setattr(os, "geteuid", lambda: path.stat().st_uid + 1)
        assert checked_file.read(str(path), "maker") is None
    path.chmod(0o620)
    assert checked_file.read(str(path), "maker") is None


def test_too_much_is_not_written_and_a_missing_directory_is_no_error(path):
    checked_file.write(str(path), "maker", bytes(checked_file.MOST_BYTES))
    assert not path.exists()
    checked_file.write(str(path / "below"), "maker", 1)
    assert checked_file.read(str(path / "below"), "maker") is None
