"""What a run has heard from the fileserver. All of it is in memory, and ends with the run.

An answer holds until forget(). A file's content outlasts that, because it is given out only while
an answer that holds names its hash.
"""

from __future__ import annotations

import posixpath
from typing import Any, NamedTuple

import salt.payload

from holdfast_worker.ahead import questions
from holdfast_worker.ahead.questions import Question
from holdfast_worker.file_version import Version

MOST_ANSWERS = 20_000
MOST_ANSWER_BYTES = 32 << 20
MOST_BODY_BYTES = 16 << 20


class Body(NamedTuple):
    hsum: str
    dest: bytes
    data: bytes


class Answers:
    def __init__(self) -> None:
        self.epoch = 0  # an answer holds only if it was asked for in the present one
        self.last_seen: dict[Question, Version] = {}  # for guessing, however old
        self._packed: dict[Question, bytes] = {}
        self._bytes = 0
        self._firm: dict[str, set[Question]] = {}  # by the file's own name
        self._frail: set[Question] = set()
        self._bodies: dict[Question, Body] = {}
        self._body_bytes = 0
        self._given: tuple[Question | None, Body | None] = None, None

    def __contains__(self, question: Question) -> bool:
        return question in self._packed

    def get(self, question: Question) -> bytes | None:
        return self._packed.get(question)

    def keep(self, question: Question, packed: bytes, epoch: int, *, firm: bool = False) -> bool:
        """`firm`: no new file of another name can change it. Returns whether it is an answer."""
        # An exception on the master comes as an empty text. Unpacking a listing to see is dear.
        is_container = bool(packed) and (0x80 <= packed[0] <= 0x9F or 0xDC <= packed[0] <= 0xDF)
        if not is_container:
            return False
        version = None
        if question.command == questions.HASH:
            answer = salt.payload.loads(packed)
            if not isinstance(answer, list) or len(answer) != 2:
                return False
            version = Version.in_reply(*answer) if isinstance(answer[0], dict) else None
        if epoch != self.epoch and question in self._packed:
            return True
        self.drop(question)
        self.last_seen.pop(question, None)
        if len(self.last_seen) + len(self._frail) >= MOST_ANSWERS:
            self.forget()
            self.last_seen.clear()
        if version:
            self.last_seen[question] = version
        if epoch == self.epoch and self._bytes + len(packed) <= MOST_ANSWER_BYTES:
            self._packed[question] = packed
            self._bytes += len(packed)
            if firm and version:
                self._firm.setdefault(_name(question.path), set()).add(question)
            else:
                self._frail.add(question)
        return True

    def drop(self, question: Question) -> None:
        self._bytes -= len(self._packed.pop(question, b""))

    def forget(self) -> None:
        self.epoch += 1
        self._packed.clear()
        self._firm.clear()
        self._frail.clear()
        self._bytes = 0

    def forget_for_new_file(self, path: str) -> None:
        """Wherever it is, it can enter listings, fill a gap, and hide a file of its own name."""
        self.epoch += 1
        for question in (*self._frail, *self._firm.pop(_name(path), ())):
            self.drop(question)
        self._frail.clear()

    @property
    def has_room_for_bodies(self) -> bool:
        return self._body_bytes < MOST_BODY_BYTES

    def keep_body(self, file: Question, packed: bytes) -> bytes | None:
        """Takes the reply for a file's first chunk, if that is all of the version last seen."""
        version, reply = self.last_seen.get(file), salt.payload.loads(packed, raw=True)
        if not version or not isinstance(reply, dict):
            return None
        data, dest = reply.get(b"data"), reply.get(b"dest")
        if not (isinstance(data, bytes) and isinstance(dest, bytes) and dest):
            return None
        if not version.matches(data):
            return None
        self._drop_body(file)
        self._bodies[file] = Body(version.hsum, dest, data)
        self._body_bytes += len(data)
        return data

    def chunk(self, file: Question, start: Any) -> bytes | None:
        """The reply that the master would give: all of the file, or the empty one that ends it."""
        if start == 0:
            self._given = file, self._bodies.get(file)
            self._drop_body(file)
        body = self._given[1] if self._given[0] == file else None
        version = self.last_seen.get(file) if file in self._packed else None
        if not (body and version and body.hsum == version.hsum and start in (0, len(body.data))):
            return None
        return questions.pack({"data": body.data[start:], "dest": body.dest})

    def _drop_body(self, file: Question) -> None:
        if body := self._bodies.pop(file, None):
            self._body_bytes -= len(body.data)


def _name(path: str) -> str:
    return posixpath.basename(posixpath.normpath(path)).casefold()
