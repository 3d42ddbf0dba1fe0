"""Measure holdfast beside salt-minion. Exits 1 if a target is missed or a section fails."""

import argparse
import importlib
import json
import os
import platform
import re
import sys
import time
import traceback
from pathlib import Path
from types import ModuleType
from typing import Any

from netns_tests.harness import DEFAULT_RELEASE, REPOSITORY, holdfast_binary, isolate

from . import report
from .row import Row


def load_sections() -> dict[str, ModuleType]:
    files = sorted(Path(__file__).with_name("sections").glob("[a-z]*.py"))
    return {
        file.stem: importlib.import_module(f".sections.{file.stem}", __package__) for file in files
    }


def parse_arguments(sections: dict[str, ModuleType]) -> argparse.Namespace:
    listed = (f"  {name:<12}{str(one.__doc__).splitlines()[0]}" for name, one in sections.items())
    parser = argparse.ArgumentParser(
        prog="./dev bench",
        description=__doc__,
        epilog="sections:\n" + "\n".join(listed),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("sections", nargs="*", metavar="SECTION", help="default: all")
    parser.add_argument("--repeats", type=int, default=3, help="samples of each figure (3)")
    parser.add_argument(
        "--output",
        type=Path,
        default=REPOSITORY / "build/bench",
        help="where results.json, results.md and chart.svg go (build/bench)",
    )
    arguments = parser.parse_args()
    if unknown := set(arguments.sections) - set(sections):
        parser.error(f"no section {', '.join(unknown)}; there are {', '.join(sections)}")
    if arguments.repeats < 1:
        parser.error("--repeats must be at least 1")
    return arguments


def describe_machine() -> dict[str, Any]:
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    return {
        "processor": model[1] if model else platform.machine(),
        "cores": os.cpu_count(),
        "kernel": platform.release(),
        "load at the start": round(os.getloadavg()[0], 2),
        "salt": DEFAULT_RELEASE,
        "program": os.path.relpath(holdfast_binary(), REPOSITORY),
    }


def save(results: report.Results, machine: dict[str, Any], directory: Path) -> None:
    directory.mkdir(parents=True, exist_ok=True)
    (directory / "results.json").write_text(json.dumps(report.as_json(results, machine), indent=1))
    tables = (f"## {name}\n\n{report.table(rows)}\n" for name, rows in results.items())
    (directory / "results.md").write_text("\n".join(tables))
    (directory / "chart.svg").write_text(report.chart(results))


def main() -> int:
    sections = load_sections()
    arguments = parse_arguments(sections)
    isolate()
    machine = describe_machine()
    print(", ".join(f"{name}: {value}" for name, value in machine.items()), flush=True)

    results: dict[str, list[Row]] = {}
    failures = []
    for name in arguments.sections or sections:
        print(f"\n## {name}", flush=True)
        began = time.monotonic()
        rows = results[name] = []
        try:
            rows.extend(sections[name].measure(arguments.repeats))
        except Exception:
            traceback.print_exc()
            failures.append(f"{name}: did not finish")
        print(f"\n{report.table(rows)}\n\n(took {time.monotonic() - began:.0f} s)", flush=True)
        failures += [f"{name}: {row.name}" for row in rows if row.met is False]
        save(results, machine, arguments.output)

    print(f"\nThe results are in {arguments.output}.")
    print("\n  ".join(["Missed:", *failures]) if failures else "Every target was met.")
    return 1 if failures else 0


if __name__ == "__main__":
    try:
        sys.exit(main())
    except KeyboardInterrupt:
        os._exit(130)  # without waiting for the threads of trials
