"""./dev, with commands that only say that they ran."""

import shutil
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[1]


@pytest.fixture
def dev(tmp_path):
    shutil.copy(ROOT / "dev", tmp_path)
    (tmp_path / "scripts/commands").mkdir(parents=True)
    for name, description in {"plain": "Does it. [PATHS]", "rich": "Does it. [--help]"}.items():
        script = tmp_path / f"scripts/commands/{name}.sh"
        script.write_text(f'#!/bin/bash\n# {description}\necho ran "$@"\n')
    return lambda *words: subprocess.check_output([tmp_path / "dev", *words], text=True)


@pytest.mark.parametrize("option", ["-h", "--help"])
def test_help_starts_no_command_but_one_with_its_own(dev, option):
    assert dev("plain", option) == "./dev plain: Does it. [PATHS]\n"
    assert dev("rich", option) == f"ran {option}\n"
    assert dev("plain", "base") == "ran base\n"
