"""Many questions in one request, for a master with the extension (saltext's fileserver.py).

They ride on the question for the list of environments, which is all that any other master sees.
"""

from __future__ import annotations

import zlib
from collections.abc import Sequence
from typing import Any, NamedTuple

import msgpack
import salt.payload
from salt.exceptions import SaltClientError, SaltReqTimeoutError

from holdfast_worker.ahead import questions
from holdfast_worker.ahead.questions import Question
from holdfast_worker.channel import Daemon, Patience

VERSION = 1
MOST_QUESTIONS = 1000
_MOST_UNPACKED_BYTES = 64 << 20
_PATIENCE = Patience(30.0, 30.0)


class Reply(NamedTuple):
    # For the first so many questions: each as the master would have sent it alone, or None.
    answers: list[bytes | None]
    firm: set[int]  # the places of files that only a new one of the same name can hide
    has_tops: bool  # whether any master_tops are configured


def request(asked: Sequence[Question]) -> dict[str, Any]:
    rider = {"version": VERSION, "questions": [list(question) for question in asked]}
    return {"cmd": questions.ENVS, "holdfast": rider}


class Bundles:
    """Batches with the contents of several files.

    A line that keeps breaking may never carry a large one, though it carries each file alone. So
    one that fails is not asked for again, and the next is smaller.
    """

    def __init__(self, daemon: Daemon) -> None:
        self._daemon = daemon
        self.most_files = MOST_QUESTIONS

    def fetch(self, load: dict[str, Any], files: int) -> bytes | None:
        daemon = self._daemon
        try:
            packed = daemon.finish(daemon.begin("request", load, _PATIENCE, daemon.master is None))
        except (OSError, SaltClientError, SaltReqTimeoutError):
            self.most_files = max(files // 4, 2)
            return None
        self.most_files = max(self.most_files, 2 * files)
        return packed


def read(packed: bytes) -> Reply | None:
    """None if the master has no extension that speaks this version."""
    fields = salt.payload.loads(packed, raw=True)
    if not isinstance(fields, dict) or fields.get(b"holdfast") != VERSION:
        return None
    try:
        inflated = zlib.decompressobj().decompress(fields[b"answers"], _MOST_UNPACKED_BYTES)
        answers = [each if isinstance(each, bytes) else None for each in msgpack.unpackb(inflated)]
        return Reply(answers, set(fields[b"firm"]), fields[b"has_tops"] is not False)
    except (KeyError, TypeError, ValueError, zlib.error):
        return None
