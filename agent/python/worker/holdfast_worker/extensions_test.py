import itertools
import os
import sys

from holdfast_worker.extensions import until_packages_change


def test_the_search_is_repeated_only_once_a_package_has_come_or_gone(tmp_path, monkeypatch):
    searches = itertools.count(1)
    search = until_packages_change(lambda *_: next(searches))
    with monkeypatch.context() as patch:
        patch.setattr(sys, "path", [str(tmp_path)])
        os.utime(tmp_path, (0, 1000))
        assert [search("salt.loader"), search("salt.loader")] == [1, 1]

        (tmp_path / "saltext_new.dist-info").mkdir()
        assert [search("salt.loader"), search("salt.loader")] == [2, 3]

        os.utime(tmp_path, (0, 2000))
        assert [search("salt.loader"), search("salt.loader")] == [4, 4]
