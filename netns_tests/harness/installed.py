"""Where the programs under test are."""

import os
from pathlib import Path

REPOSITORY = Path(__file__).resolve().parents[2]


def _releases(kind: str) -> tuple[str, ...]:
    lines = (REPOSITORY / "scripts/requirements/salt-releases.txt").read_text().splitlines()
    return next(tuple(line.split()[1:]) for line in lines if line.startswith(f"{kind} "))


DEFAULT_RELEASE = os.environ.get("HOLDFAST_SALT") or _releases("current")[0]
RELEASES = (DEFAULT_RELEASE, *_releases("current")[1:])
EARLIER_RELEASES = _releases("earlier")


def cache_directory() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "holdfast"


def salt_program(name: str, release: str = DEFAULT_RELEASE) -> Path:
    """A program of a Salt release's environment, such as `salt-call` or `python`."""
    path = cache_directory() / f"salt-{release}" / "bin" / name
    if not path.exists():
        raise FileNotFoundError(f"{path} is missing: ./dev test installs it")
    return path


def holdfast_binary() -> Path:
    path = REPOSITORY / os.environ.get("HOLDFAST_BINARY", "build/release/holdfast")
    if not path.exists():
        raise FileNotFoundError(f"{path} is missing: build it, or set HOLDFAST_BINARY")
    return path
