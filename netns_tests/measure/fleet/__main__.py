"""Put a fleet of real daemons through storms. Exits 1 if a promise is broken."""

import argparse
import os
import resource
import sys
from pathlib import Path

from netns_tests.harness import REPOSITORY
from netns_tests.measure.bench.runner import run

from . import offline, scale, storms

USUAL_SIZE = 200


def lacking(size: int) -> list[str]:
    """The limits that all namespaces share, and that such a fleet would exhaust."""
    needs = {
        "net.ipv4.neigh.default.gc_thresh3": 4 * size,
        "kernel.pid_max": 16 * size,
    }
    files = {name: Path("/proc/sys", *name.split(".")) for name in needs}
    return [
        f"{name}={need}"
        for name, need in needs.items()
        if files[name].exists() and int(files[name].read_text()) < need
    ]


def main() -> int:
    parts = {
        "storms": lambda: storms.measure(arguments.size, extension=False),
        "extension": lambda: storms.measure(arguments.size, extension=True),
        "offline": lambda: offline.measure(arguments.size),
        "scale": lambda: scale.measure(arguments.size, arguments.few, arguments.salt_minions),
    }
    parser = argparse.ArgumentParser(prog="./dev fleet", description=__doc__)
    parser.add_argument(
        "parts",
        nargs="*",
        metavar="PART",
        help=f"{', '.join(parts)} (all; past {USUAL_SIZE} daemons, the first two)",
    )
    parser.add_argument(
        "--size",
        "--daemons",
        type=int,
        default=USUAL_SIZE,
        help=f"the number of daemons ({USUAL_SIZE})",
    )
    parser.add_argument("--few", type=int, default=20, help="the size of the small fleet (20)")
    parser.add_argument(
        "--salt-minions",
        type=int,
        default=25 * (os.cpu_count() or 1),
        help="to compare with (25 for each core, of which they take a quarter when idle)",
    )
    arguments: argparse.Namespace = parser.parse_args()
    if unknown := set(arguments.parts) - set(parts):
        parser.error(f"no part {', '.join(unknown)}; there are {', '.join(parts)}")
    chosen = arguments.parts or list(parts)[: 2 if arguments.size > USUAL_SIZE else None]
    if min(arguments.size, arguments.few, arguments.salt_minions) < 2:
        parser.error("--size, --few and --salt-minions must be at least 2")
    if "scale" in chosen and arguments.few > arguments.size:
        parser.error("--few must be at most --size")
    if settings := lacking(arguments.size):
        parser.error(f"so many daemons need: sysctl {' '.join(settings)}")
    _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
    return run({name: parts[name] for name in chosen}, REPOSITORY / "build/fleet")


if __name__ == "__main__":
    sys.exit(main())
