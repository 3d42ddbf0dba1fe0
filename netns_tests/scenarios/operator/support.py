"""What the scenarios of the operator's tools share."""

import json
from pathlib import Path
from typing import Any

from netns_tests.harness import Minion, wait_until


def rows(minion: Minion) -> dict[str, Any]:
    """The masters of the status, by name."""
    return {row["name"]: row for row in minion.status().get("masters", [])}


def wait_row(minion: Minion, name: str, **fields: Any) -> Any:
    """Wait until the status of this master has these fields."""

    def found() -> Any:
        row = rows(minion).get(name)
        return row if row and fields.items() <= row.items() else None

    return wait_until(found, f"{name} to have {fields}")


def report(minion: Minion, *command: str) -> tuple[int, Any]:
    """The exit status of a command, and its JSON."""
    done = minion.holdfast(*command, "--json", check=False)
    return done.returncode, json.loads(done.stdout)


def add_hook(minion: Minion, name: str, script: str, mode: int = 0o755) -> Path:
    """`name` is such as "on_connect/10-note"."""
    path = minion.config_dir / "holdfast.d" / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"#!/bin/sh\n{script}\n")
    for directory in path.parents:
        if directory.is_relative_to(minion.host.directory):
            directory.chmod(0o755)
    path.chmod(mode)
    return path
