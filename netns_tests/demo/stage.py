"""The machines of the demo, and its voice."""

import sys
import textwrap
import time

from netns_tests.harness import DEFAULT_RELEASE, Lab
from netns_tests.scenarios.saltext.support import extended_master

MASTER_NAME = "salt.example.test"


class Stage:
    def __init__(self, lab: Lab) -> None:
        self.lab = lab
        self.dns = lab.dns(ttl=300)
        self.master = extended_master(lab, delivery={"functions": ["cmd.run"]}, start=False)
        self.dns.set(MASTER_NAME, self.master.address)
        self.minion = lab.minion(
            "web01",
            exact_id=True,
            release=DEFAULT_RELEASE,
            config={"master": MASTER_NAME},
            start=False,
        )
        self.minion.log_level = "info"
        self._began = time.monotonic()

    def heading(self, text: str) -> None:
        """Begin a chapter, and its clock."""
        print(f"\n\033[1m{text}\033[0m" if sys.stdout.isatty() else f"\n{text}", flush=True)
        self._began = time.monotonic()

    def say(self, text: str, at: float | None = None) -> None:
        """`at` is when it happened, if that was not just now."""
        print(f"  {(at or time.monotonic()) - self._began:5.2f} s  {text}", flush=True)

    def quote(self, text: str) -> None:
        print(textwrap.indent(text.rstrip(), " " * 11), flush=True)

    def type_on_master(self, program: str, *args: str) -> None:
        self.quote(f"master$ {program} {' '.join(args)}")
        self.quote(self.master.cli(program, "--no-color", *args).stdout)
