import os
from pathlib import Path

from holdfast_worker.download.partials import Limits, Store, name_for


def keep(store, name, size=10, age=0):
    partial = store.open(name)
    assert partial.append(bytes(size))
    partial.close(keep=True)
    path = Path(store.directory, name)
    os.utime(path, (0, path.stat().st_mtime - age))


def kept(store):
    return sorted(os.listdir(store.directory))


def test_the_oldest_make_room_and_one_in_use_never_does(tmp_path):
    store = Store(tmp_path, Limits(total_bytes=40))
    for name, age in (("busy", 30), ("old", 20), ("young", 10)):
        keep(store, name, age=age)
    busy, new = store.open("busy"), store.open("new")
    assert new.append(bytes(15))
    assert kept(store) == ["busy", "new", "young"]
    assert not new.append(bytes(16))
    assert (list(busy.pieces()), new.size) == ([bytes(10)], 15)
    for partial in (busy, new):
        partial.close(keep=False)


def test_the_count_and_the_age_are_bounded(tmp_path):
    store = Store(tmp_path, Limits(files=3, age_seconds=1000))
    for name, age in (("a", 30), ("b", 20), ("c", 10), ("d", 2000)):
        keep(store, name, age=age)
    assert kept(store) == ["b", "c", "d"]
    assert store.make_room()
    assert kept(store) == ["b", "c"]


def test_a_new_version_displaces_the_old_and_another_format_is_left_alone(tmp_path):
    newer = tmp_path / "downloads/2/file"
    newer.parent.mkdir(parents=True)
    newer.touch()
    os.utime(newer, (0, 0))
    store = Store(tmp_path)
    names = [name_for("f", 1), name_for("g", 1), name_for("f", 2)]
    for name in names:
        keep(store, name)
    assert (kept(store), newer.exists()) == (sorted(names[1:]), True)


def test_a_job_that_makes_no_progress_is_not_waited_for(tmp_path):
    store = Store(tmp_path, Limits(stall_seconds=0))
    stopped = store.open("file")
    assert store.open("file") is None
    stopped.close(keep=True)
    assert kept(store) == []


def test_nothing_is_kept_where_the_disk_is_short_or_unusable(tmp_path):
    partial = Store(tmp_path, Limits(spare_bytes=1 << 62)).open("file")
    assert not partial.append(b"x")
    partial.close(keep=True)
    (tmp_path / "file").touch()
    assert Store(tmp_path / "file").open("file") is None
