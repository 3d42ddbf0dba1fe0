"""Which files Salt is going to download, as far as its cache and the states' targets show."""

from __future__ import annotations

import os
import stat
from collections.abc import Collection
from typing import NamedTuple

import salt.payload

from holdfast_worker.ahead import clues, questions
from holdfast_worker.ahead.answers import MOST_ANSWERS, Answers
from holdfast_worker.ahead.plan import Plan
from holdfast_worker.ahead.questions import Question, may_be_small


class Use(NamedTuple):
    """Salt takes a file that it renders into its cache, and any other only if `target` differs."""

    rendered: bool = True
    target: str = ""
    is_trial: bool = False  # with `test`, it takes none for a target that is missing


class Contents:
    def __init__(self, cachedir: str, answers: Answers, plan: Plan) -> None:
        self._cachedir = cachedir
        self._answers = answers
        self._plan = plan
        self._uses: dict[Question, Use] = {}
        self._settled: dict[Question, str] = {}  # the hash for which each needs no more thought
        self._packed_listings: dict[str, bytes] = {}
        self._listings: dict[str, set[str]] = {}
        self.wanted: dict[Question, None] = {}  # in order

    def listed(self, saltenv: str, packed: bytes) -> None:
        if self._packed_listings.get(saltenv) != packed:
            self._packed_listings[saltenv] = packed
            self._listings.pop(saltenv, None)

    def listing(self, saltenv: str) -> Collection[str]:
        """The last that was seen, however old; empty if there was none."""
        if saltenv not in self._listings and saltenv in self._packed_listings:
            paths = salt.payload.loads(self._packed_listings[saltenv])
            self._listings[saltenv] = {path for path in paths if isinstance(path, str)}
        return self._listings.get(saltenv, ())

    def expect(self, file: Question, use: Use) -> None:
        if use.is_trial and not use.rendered and not os.path.lexists(use.target):
            return
        if file not in self._uses and len(self._uses) < MOST_ANSWERS:
            self._uses[file] = use
            self.consider(file)

    def is_new(self, file: Question) -> bool:
        """Whether it will be downloaded whatever its hash is."""
        use = self._uses.get(file)
        if not use or file in self._answers.last_seen or os.path.lexists(self._in_cache(file)):
            return False
        return use.rendered or not os.path.lexists(use.target)

    def consider(self, file: Question) -> None:
        """Call when the file's hash has come."""
        version, use = self._answers.last_seen.get(file), self._uses.get(file)
        if not version or not may_be_small(version) or self._settled.get(file) == version.hsum:
            return
        cached = _small_file(self._in_cache(file))
        if cached is None and not use:
            return
        if len(self._settled) < MOST_ANSWERS:
            self._settled[file] = version.hsum
        if cached is not None and version.matches(cached):
            if file not in self._plan.familiar:
                self.read(file, cached)
            return
        in_place = _small_file(use.target) if use and not use.rendered else None
        if in_place is None or not version.matches(in_place):
            self.wanted[file] = None

    def read(self, file: Question, content: bytes) -> None:
        """Follow what a file names."""
        self.wanted.pop(file, None)
        use = self._uses.get(file)
        if use.rendered if use else file.path.endswith((".sls", ".jinja")):
            others = list(clues.named_in(file, content, self.listing(file.saltenv)))
            self._plan.imports(file, others)
            for other in others:
                self.expect(other, Use())

    def _in_cache(self, file: Question) -> str:
        return os.path.join(self._cachedir, "files", file.saltenv, file.path.lstrip("|/"))


def _small_file(path: str) -> bytes | None:
    try:
        status = os.stat(path)
        if not stat.S_ISREG(status.st_mode) or status.st_size > questions.LARGEST_BODY:
            return None
        with open(path, "rb", buffering=0) as file:
            return file.read(status.st_size)
    except (OSError, ValueError):
        return None
