"""Put a fleet of real daemons through storms. Exits 1 if a promise is broken."""

import argparse
import os
import sys

from netns_tests.harness import REPOSITORY
from netns_tests.measure.bench.runner import run

from . import offline, scale, storms


def main() -> int:
    parts = {
        "storms": lambda: storms.measure(arguments.daemons),
        "offline": lambda: offline.measure(arguments.daemons),
        "scale": lambda: scale.measure(arguments.daemons, arguments.few, arguments.salt_minions),
    }
    parser = argparse.ArgumentParser(prog="./dev fleet", description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"{', '.join(parts)} (all)")
    parser.add_argument("--daemons", type=int, default=200, help="the size of the fleet (200)")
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
    if min(arguments.few, arguments.salt_minions) < 2 or arguments.few > arguments.daemons:
        parser.error("--few must be from 2 to --daemons, and --salt-minions at least 2")
    return run({name: parts[name] for name in arguments.parts or parts}, REPOSITORY / "build/fleet")


if __name__ == "__main__":
    sys.exit(main())
