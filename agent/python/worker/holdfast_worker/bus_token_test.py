import os

import pytest

from holdfast_worker import bus_token


def test_a_token_is_private_and_lasts(tmp_path):
    token = bus_token.settle(str(tmp_path))
    (file,) = tmp_path.iterdir()
    assert (file.name, file.read_text()) == ("ipc_write_token", token)
    assert file.stat().st_mode & 0o777 == 0o600
    assert bus_token.settle(str(tmp_path)) == token


@pytest.mark.parametrize("kind", ["salt-minion's", "empty", "readable", "link", "pipe"])
def test_a_token_that_others_may_know_is_replaced(tmp_path, kind):
    file, other = tmp_path / "ipc_write_token", tmp_path / "other"
    old = {"salt-minion's": "ab" * 32, "empty": ""}.get(kind, bus_token.new())
    other.write_text(old)
    other.chmod(0o644 if kind == "readable" else 0o600)
    if kind == "link":
        file.symlink_to(other)
    elif kind == "pipe":
        os.mkfifo(file, 0o600)
    else:
        os.link(other, file)

    token = bus_token.settle(str(tmp_path))
    assert token not in (old, "")
    assert (file.read_text(), file.lstat().st_mode & 0o777) == (token, 0o600)
    assert other.read_text() == old
