"""Run holdfast for long against real masters, and check its promises. Exits 1 on a breach."""

import argparse
import random
import sys
from collections.abc import Callable

from netns_tests.harness import Lab, isolate

from .leaks import many_failed_connections, many_jobs
from .storm import Storm


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="./dev soak [--sanitize]", description=__doc__)
    parser.add_argument("--minutes", type=float, default=60, help="of random faults (60)")
    parser.add_argument(
        "--seed", type=int, default=random.randrange(10**6), help="picks the faults"
    )
    parser.add_argument("--transport", choices=["zeromq", "tcp"], default="zeromq")
    parser.add_argument("--connections", type=int, default=10_000, help="that fail (10,000)")
    parser.add_argument("--jobs", type=int, default=100_000, help="in the leak test (100,000)")
    return parser.parse_args()


def main() -> int:
    arguments = parse_arguments()
    isolate()
    print(f"seed {arguments.seed}", flush=True)
    transport = arguments.transport
    parts: list[tuple[float, Callable[[Lab], str]]] = [
        (
            arguments.minutes,
            lambda lab: Storm(lab, arguments.seed, transport).run(arguments.minutes),
        ),
        (
            arguments.connections,
            lambda lab: many_failed_connections(lab, arguments.connections, transport),
        ),
        (arguments.jobs, lambda lab: many_jobs(lab, arguments.jobs, transport)),
    ]
    for amount, part in parts:
        if not amount:
            continue
        with Lab() as lab:
            try:
                print(part(lab), flush=True)
            except (AssertionError, TimeoutError, RuntimeError) as breach:
                for title, tail in lab.log_tails():
                    print(f"--- {title}\n{tail}")
                print(f"BROKEN with --seed {arguments.seed}: {breach}")
                return 1
    print("every promise held")
    return 0


if __name__ == "__main__":
    sys.exit(main())
