import logging
import os

import pytest

from holdfast_worker.log_file import PlainFileHandler


def say(path, text):
    PlainFileHandler(str(path)).handle(logging.makeLogRecord({"msg": text}))


def test_lines_are_appended_through_our_own_links(tmp_path):
    (tmp_path / "real").mkdir()
    (tmp_path / "near").symlink_to("real")
    (tmp_path / "far").symlink_to(tmp_path / "near")
    say(tmp_path / "near/log", "one")
    say(tmp_path / "far/log", "two \udcff")
    assert (tmp_path / "real/log").read_text() == "one\ntwo \\udcff\n"


@pytest.mark.parametrize("path", ["/dev/stdout", "/dev/stderr"])
def test_a_standard_stream_is_written(capfd, path):
    say(path, "shown")
    assert capfd.readouterr().err == "shown\n"


@pytest.mark.parametrize("plant", [os.symlink, os.link, lambda _, path: os.mkfifo(path)])
def test_only_a_plain_file_is_written(tmp_path, plant):
    other = tmp_path / "other"
    other.write_text("kept")
    plant(other, tmp_path / "log")
    say(tmp_path / "log", "lost")
    assert other.read_text() == "kept"


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can give a link away")
def test_another_users_link_on_the_way_is_not_followed(tmp_path):
    (tmp_path / "real").mkdir()
    (tmp_path / "step").symlink_to("real")
    os.lchown(tmp_path / "step", 65534, 65534)
    say(tmp_path / "step/log", "lost")
    assert not list((tmp_path / "real").iterdir())
