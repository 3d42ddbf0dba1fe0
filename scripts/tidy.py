"""Runs clang-tidy on the translation units that hold the given files, and remembers clean ones.

usage: tidy.py BUILD_DIRECTORY CACHE_DIRECTORY FILE...

The units are the build's own, mostly one for a whole part: checking each source alone would parse
the standard headers hundreds of times.
"""

import functools
import hashlib
import json
import os
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]


@dataclass(frozen=True)
class Unit:
    file: Path
    command: str

    @functools.cached_property
    def sources(self) -> list[Path]:
        """The unit's file and all of ours that it includes."""
        found = [self.file]
        for file in found:
            for name in re.findall(r'^#include "(.+)"', file.read_text(), re.MULTILINE):
                if (path := ROOT / name).exists() and path not in found:
                    found.append(path)
        return found

    def covers(self, files: set[Path]) -> bool:
        """Whether it has one of these sources, or one of these headers beside its own sources."""
        directories = {source.parent for source in self.sources if source.suffix == ".cpp"}
        return any(source in files and source.parent in directories for source in self.sources)

    def fingerprint(self, settings: str) -> str:
        text = "\0".join([settings, self.command, *(path.read_text() for path in self.sources)])
        return hashlib.sha256(text.replace(str(ROOT), "").encode()).hexdigest()


def findings(unit: Unit, build: Path, cache: Path, settings: str) -> list[str]:
    stamp = cache / unit.fingerprint(settings)
    if stamp.exists():
        return []
    done = subprocess.run(
        [
            *("clang-tidy", "--quiet", "-p", str(build), f"--config-file={ROOT / '.clang-tidy'}"),
            f"--header-filter=^{re.escape(str(ROOT))}/",
            # The compiler's own warnings are the build's business, and its flags are for g++.
            "--extra-arg=-w",
            "--extra-arg=-Wno-unknown-warning-option",
            str(unit.file),
        ],
        capture_output=True,
        text=True,
    )
    if done.returncode == 0:
        stamp.touch()
        return []
    report = (done.stdout or done.stderr or f"clang-tidy failed on {unit.file}\n").replace(
        f"{ROOT}/", ""
    )
    return re.split(r"^(?=\S+ error: )", report, flags=re.MULTILINE)


def main() -> int:
    build, cache, *files = (Path(argument).resolve() for argument in sys.argv[1:])
    cache.mkdir(parents=True, exist_ok=True)
    version = subprocess.check_output(["clang-tidy", "--version"], text=True)
    settings = version + (ROOT / ".clang-tidy").read_text()
    entries = json.loads((build / "compile_commands.json").read_text())
    units = [Unit(Path(entry["file"]), entry["command"]) for entry in entries]
    units = [unit for unit in units if unit.covers(set(files))]

    # A header's fault is found once for each unit that includes it, and shown once.
    shown: set[str] = set()
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        for found in pool.map(lambda unit: findings(unit, build, cache, settings), units):
            for finding in found:
                if finding not in shown:
                    shown.add(finding)
                    print(finding, end="", flush=True)
    print(f"clang-tidy checked {len(units)} translation units")
    return 1 if shown else 0


if __name__ == "__main__":
    sys.exit(main())
