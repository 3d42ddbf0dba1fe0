"""Each part of the C++ includes only the parts below it."""

import re
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[1]

PURE = {"base"}
SERVICE = {"agent/api", "agent/wire", "base", "base/io"}
LINK = SERVICE | {"resolver", "failover"}
STORES = SERVICE | {"agent/masters"}
JOBS = STORES | {"agent/minion", "agent/spool", "agent/python", "agent/jobs/match"}
TRIAL = STORES | {"agent/python", "agent/jobs", "agent/operator"}
DAEMON = (
    LINK
    | JOBS
    | TRIAL
    | {"agent/link", "agent/doctor", "agent/jobs", "agent/config", "agent/trial"}
)
MAY_USE = {
    "base": set(),
    "base/io": PURE,
    "failover": PURE,
    "failover/simulator": {"base", "failover", "resolver"},
    "failover/storms": {"base", "failover"},
    "resolver": {"base", "base/io"},
    "agent/api": PURE,
    "agent/config": PURE,
    "agent/jobs/match": PURE,
    "agent/wire": PURE,
    "agent/link": LINK,
    "agent/doctor": LINK | {"agent/link"},
    "agent/masters": SERVICE,
    "agent/minion": STORES,
    "agent/spool": STORES,
    "agent/python": STORES | {"agent/minion"},
    "agent/jobs": JOBS,
    "agent/operator": STORES,
    "agent/trial": TRIAL,
    "agent/trial/connection": TRIAL | {"agent/trial", "agent/config", "agent/link"},
    "agent/daemon": DAEMON | {"agent/trial/connection"},
    "agent/cli": DAEMON | {"agent/daemon"},
}
# main() belongs to the command line, wherever its file is.
PART_OF_FILE = {"agent/main.cpp": "agent/cli"}


def part_of(path):
    if path in PART_OF_FILE:
        return PART_OF_FILE[path]
    return max((part for part in MAY_USE if path.startswith(f"{part}/")), key=len)


def trespasses(path, text):
    part = part_of(path)
    allowed = MAY_USE[part] | {part}
    # A name without a directory is a generated file.
    names = re.findall(r'#include "(.+/.+)"', text)
    found = [name for name in names if part_of(name) not in allowed]
    if "base/io" not in allowed:
        found += re.findall(r"#include <(uv\.h|ares\.h)>", text)
    return found


@pytest.mark.parametrize("top", ["base", "failover", "resolver", "agent"])
def test_includes_follow_the_layers(top):
    files = [file for file in (ROOT / top).rglob("*") if file.suffix in (".h", ".cpp")]
    assert files
    names = [str(file.relative_to(ROOT)) for file in files]
    found = {name: trespasses(name, (ROOT / name).read_text()) for name in names}
    assert {name: includes for name, includes in found.items() if includes} == {}


def test_a_trespass_is_noticed():
    assert trespasses("agent/spool/a.cpp", '#include "agent/link/b.h"') == ["agent/link/b.h"]
    assert trespasses("failover/a.cpp", '#include "base/io/timer.h"') == ["base/io/timer.h"]
    assert trespasses("agent/wire/a.cpp", "#include <uv.h>") == ["uv.h"]
