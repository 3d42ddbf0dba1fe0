"""What the last run of the same job asked: names of files, and never an answer.

A file is a line with the format's version, the SHA-256 of the rest, and compressed JSON.
"""

from __future__ import annotations

import contextlib
import hashlib
import json
import os
import re
import tempfile
import zlib
from typing import NamedTuple

from holdfast_worker.ahead import questions
from holdfast_worker.ahead.questions import Question

MOST_FILES = 32
MOST_QUESTIONS = 20_000
MOST_BYTES = 1 << 20
_MOST_UNPACKED_BYTES = 16 << 20
_VERSION = 1
_HEADING = re.compile(rb"holdfast-ahead (\d{1,9})\n")
_KEPT = (questions.ENVS, questions.HASH, *questions.LISTINGS)


class Recalled(NamedTuple):
    key: str
    stops: bool
    asked: list[Question]


def digest(*parts: object) -> str:
    """Arguments and the names of states can hold secrets."""
    return hashlib.sha256(ascii(parts).encode()).hexdigest()[:16]


class Recall:
    def __init__(self, directory: str, job: str) -> None:
        self._directory = directory
        self._path = os.path.join(directory, job)
        self._is_newer = False
        self.steps: list[Recalled] = []
        with contextlib.suppress(OSError, ValueError, TypeError, RecursionError, zlib.error):
            self.steps = self._read()

    def _read(self) -> list[Recalled]:
        with open(self._path, "rb") as file:
            heading = _HEADING.fullmatch(file.readline(32))
            version = int(heading[1]) if heading else 0
            self._is_newer = version > _VERSION
            checksum, body = file.read(hashlib.sha256().digest_size), file.read(MOST_BYTES)
        if version != _VERSION or hashlib.sha256(body).digest() != checksum:
            return []
        steps = json.loads(zlib.decompressobj().decompress(body, _MOST_UNPACKED_BYTES))
        return [
            Recalled(key, stops, [Question(*each) for each in asked if each[0] in _KEPT])
            for key, stops, asked in steps
        ]

    def save(self, steps: list[Recalled]) -> None:
        """A full or read-only disk only makes the next run slower."""
        room, kept = MOST_QUESTIONS, []
        for step in steps[:MOST_QUESTIONS]:
            kept.append(step._replace(asked=step.asked[:room]))
            room -= len(kept[-1].asked)
        if self._is_newer or room == MOST_QUESTIONS:
            return
        with contextlib.suppress(OSError):
            if _as_sets(kept) == _as_sets(self.steps):
                os.utime(self._path)
            else:
                self._write(zlib.compress(json.dumps(kept).encode()))

    def _write(self, body: bytes) -> None:
        if len(body) > MOST_BYTES:
            return
        os.makedirs(self._directory, 0o700, exist_ok=True)
        descriptor, draft = tempfile.mkstemp(dir=self._directory)
        try:
            with open(descriptor, "wb") as file:
                file.write(b"holdfast-ahead %d\n" % _VERSION + hashlib.sha256(body).digest() + body)
            os.replace(draft, self._path)
        except OSError:
            os.unlink(draft)
            raise
        with os.scandir(self._directory) as entries:
            by_age = sorted(entries, key=lambda entry: entry.stat().st_mtime_ns)
        for entry in by_age[:-MOST_FILES]:
            os.unlink(entry.path)


def _as_sets(steps: list[Recalled]) -> list[tuple[str, bool, set[Question]]]:
    """file.recurse takes its files in another order in each process."""
    return [(step.key, step.stops, set(step.asked)) for step in steps]
