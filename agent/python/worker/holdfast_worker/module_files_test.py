import os
import random
import shutil
import time

import pytest
import salt.loader.lazy

from holdfast_worker import compat, module_files

LOADER = salt.loader.lazy.LazyLoader
FILES = [
    form.format(name)
    for name in ("one", "two", "_hidden")
    for form in (
        "{}.py",
        "{}.so",
        "{}.zip",
        "{}.txt",
        "{}_package",
        "{}_package/__init__.py",
        "{}_package/other.py",
        "__pycache__/{}.cpython-311.pyc",
        "__pycache__/{}.cpython-311.opt-1.pyc",
    )
] + ["one/__init__.py"]


@pytest.fixture
def remembering():
    """A kind of loader that remembers, and a list of the times that it had to ask Salt."""
    asked = []

    def choose(loader):
        asked.append(loader)
        LOADER._refresh_file_mapping(loader)

    members = {"_refresh_file_mapping": module_files.while_files_stay(choose)}
    return type("Remembering", (LOADER,), members), asked


def options(**changes):
    usual = {"cython_enable": False, "enable_zip_modules": False, "optimization_order": [0, 1, 2]}
    return usual | changes


def toggle(path):
    if path.is_dir():
        shutil.rmtree(path)
    elif path.exists():
        path.unlink()
    elif not path.parent.is_file():
        path.parent.mkdir(parents=True, exist_ok=True)
        path.touch()


@pytest.mark.parametrize("seed", range(3))
def test_the_choice_and_the_errors_are_salts_as_files_and_options_change(
    seed, remembering, tmp_path, caplog
):
    kind, asked = remembering
    chance = random.Random(seed)
    directories = [tmp_path / "first", tmp_path / "second"]
    changes = [
        {},
        {"enable_zip_modules": True},
        {"disable_modules": ["one"]},
        {"optimization_order": [1, 0, 2]},
    ]

    def outcome(loaders, order, change, static):
        caplog.clear()
        loader = loaders(order, options(**change), static_modules=static)
        loader.clear()
        errors = [record.getMessage() for record in caplog.records if record.levelname == "ERROR"]
        return list(loader.file_mapping.items()), loader.suffix_map, loader.suffix_order, errors

    spared = 0
    for _ in range(60):
        if chance.random() < 0.15:
            shutil.rmtree(chance.choice(directories), ignore_errors=True)
        toggle(chance.choice(directories) / chance.choice(FILES))
        for _ in range(4):
            order = list(map(str, chance.sample(directories, 2)))
            settings = order, chance.choice(changes), chance.choice([[], ["os.path"]])
            assert outcome(kind, *settings) == outcome(LOADER, *settings)
            before = len(asked)
            assert outcome(kind, *settings) == outcome(LOADER, *settings)
            spared += len(asked) == before
    assert spared > 100


def test_a_loader_that_exists_finds_a_module_that_has_only_just_come(remembering, tmp_path):
    kind, asked = remembering
    _, second = (kind([str(tmp_path)], options()) for _ in range(2))
    assert len(asked) == 1
    assert "late.answer" not in second
    (tmp_path / "late.py").write_text("def answer(): return 42")
    assert second["late.answer"]() == 42


def test_a_directory_at_rest_is_not_listed_until_it_changes(remembering, tmp_path, monkeypatch):
    kind, _ = remembering
    monkeypatch.setattr(module_files, "_SETTLING_SECONDS", 0)
    os.utime(tmp_path, (0, 0))
    assert list(kind([str(tmp_path)], options()).file_mapping) == []
    with monkeypatch.context() as patch:
        patch.setattr(os, "listdir", None)
        assert list(kind([str(tmp_path)], options()).file_mapping) == []

    # As an archive is unpacked, which puts the directory's old time back.
    changed_at = tmp_path.stat().st_ctime_ns
    while tmp_path.stat().st_ctime_ns == changed_at:
        time.sleep(0.01)
        (tmp_path / "late.py").touch()
        os.utime(tmp_path, (0, 0))
    assert list(kind([str(tmp_path)], options()).file_mapping) == ["late"]


def test_without_one_of_salts_names_it_is_off_and_says_so(monkeypatch):
    monkeypatch.setattr(LOADER, "_refresh_file_mapping", LOADER._refresh_file_mapping)
    before, find = LOADER._refresh_file_mapping, compat.find
    monkeypatch.setattr(compat, "find", lambda path: None if "suffix_map" in path else find(path))
    module_files.remember_module_files()
    assert LOADER._refresh_file_mapping is before
    assert any("the quick making of loaders" in warning for warning in compat.warnings())
