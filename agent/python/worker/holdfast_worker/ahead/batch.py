"""Many questions in one request, for a master with the extension (saltext's fileserver.py).

They ride on the question for the list of environments, which is all that any other master sees.
"""

from __future__ import annotations

import zlib
from collections.abc import Sequence
from typing import Any, NamedTuple

import msgpack
import salt.payload

from holdfast_worker.ahead import questions
from holdfast_worker.ahead.questions import Question

VERSION = 1
MOST_QUESTIONS = 1000
_MOST_UNPACKED_BYTES = 64 << 20


class Reply(NamedTuple):
    # For the first so many questions: each as the master would have sent it alone, or None.
    answers: list[bytes | None]
    firm: set[int]  # the places of files that only a new one of the same name can hide
    has_tops: bool  # whether any master_tops are configured


def request(asked: Sequence[Question]) -> dict[str, Any]:
    rider = {"version": VERSION, "questions": [list(question) for question in asked]}
    return {"cmd": questions.ENVS, "holdfast": rider}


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
