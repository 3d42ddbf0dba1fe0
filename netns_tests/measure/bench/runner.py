"""Runs sections, and shows and saves what they measure."""

import json
import os
import platform
import re
import time
import traceback
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any

from netns_tests.harness import DEFAULT_RELEASE, REPOSITORY, holdfast_binary, isolate

from . import report
from .row import Row

Sections = Mapping[str, Callable[[], Iterable[Row]]]


def run(sections: Sections, output: Path) -> int:
    """Returns the exit status: 1 if a must was missed or a section failed."""
    isolate()
    try:
        failures = _measure(sections, output)
    except KeyboardInterrupt:
        os._exit(130)  # without waiting for the threads of trials
    print(f"\nThe results are in {output}.")
    print("\n  ".join(["Missed:", *failures]) if failures else "Every must was met.")
    return 1 if failures else 0


def _measure(sections: Sections, output: Path) -> list[str]:
    machine = _describe_machine()
    print(", ".join(f"{name}: {value}" for name, value in machine.items()), flush=True)
    results: dict[str, list[Row]] = {}
    failures = []
    for name, measure in sections.items():
        print(f"\n## {name}", flush=True)
        began = time.monotonic()
        rows = results[name] = []
        try:
            rows.extend(measure())
        except Exception:
            traceback.print_exc()
            failures.append(f"{name}: did not finish")
        print(f"\n{report.table(rows)}\n\n(took {time.monotonic() - began:.0f} s)", flush=True)
        failures += [f"{name}: {row.name}" for row in rows if row.met is False]
        _save(results, machine, output)
    return failures


def _describe_machine() -> dict[str, Any]:
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    return {
        "processor": model[1] if model else platform.machine(),
        "cores": os.cpu_count(),
        "kernel": platform.release(),
        "load at the start": round(os.getloadavg()[0], 2),
        "salt": DEFAULT_RELEASE,
        "program": os.path.relpath(holdfast_binary(), REPOSITORY),
    }


def _save(results: report.Results, machine: dict[str, Any], directory: Path) -> None:
    directory.mkdir(parents=True, exist_ok=True)
    (directory / "results.json").write_text(json.dumps(report.as_json(results, machine), indent=1))
    tables = (f"## {name}\n\n{report.table(rows)}\n" for name, rows in results.items())
    (directory / "results.md").write_text("\n".join(tables))
    if any(row.chart for rows in results.values() for row in rows):
        (directory / "chart.svg").write_text(report.chart(results))
