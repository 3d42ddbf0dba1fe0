"""Watch a real salt-master and holdfast, inside private namespaces."""

import sys

from netns_tests.harness import Lab, isolate

from .chapters import CHAPTERS
from .stage import Stage


def main() -> None:
    isolate()
    print("Starting a master, a DNS server and a minion in private namespaces...", flush=True)
    with Lab() as lab:
        try:
            stage = Stage(lab)
            for chapter in CHAPTERS:
                chapter(stage)
        except Exception:
            for title, text in lab.log_tails():
                print(f"\n--- {title}\n{text}", file=sys.stderr)
            raise
    print("\nThe namespaces are gone. This machine's own Salt and network were not touched.")


if __name__ == "__main__":
    try:
        main()
    except KeyboardInterrupt:
        sys.exit(130)
