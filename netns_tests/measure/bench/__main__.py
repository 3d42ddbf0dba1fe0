"""Measure holdfast beside salt-minion. Exits 1 if a must is missed or a section fails."""

import argparse
import functools
import importlib
import sys
from pathlib import Path
from types import ModuleType

from netns_tests.harness import REPOSITORY

from .runner import run


def load_sections() -> dict[str, ModuleType]:
    files = sorted(Path(__file__).with_name("sections").glob("[a-z]*.py"))
    return {
        file.stem: importlib.import_module(f".sections.{file.stem}", __package__) for file in files
    }


def parse_arguments(sections: dict[str, ModuleType]) -> argparse.Namespace:
    listed = (f"  {name:<15}{str(one.__doc__).splitlines()[0]}" for name, one in sections.items())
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


def main() -> int:
    sections = load_sections()
    arguments = parse_arguments(sections)
    chosen = {
        name: functools.partial(sections[name].measure, arguments.repeats)
        for name in arguments.sections or sections
    }
    return run(chosen, arguments.output)


if __name__ == "__main__":
    sys.exit(main())
