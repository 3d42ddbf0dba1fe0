"""Answers the questions that one state run has for the fileserver.

1. Every answer was asked for after the run began, and after its last effect (see effects.py).
2. While a parallel state runs, its effects can come at any time, so nothing is held.
3. A master keeps a listing for 20 s, and would give it out after the run has added a file. So one
   is asked for ahead only if the run has itself listed that environment since its last effect.
4. A file's content is given out only if it has the hash that the run was just told.
5. Guesses are paid for by requests saved, so the master gets at most _ALLOWANCE more than from
   salt-minion, however wrong they are.
"""

from __future__ import annotations

import logging
import multiprocessing
import time
from collections.abc import Callable, Container, Iterable, Mapping, Sequence
from typing import Any

import salt.payload

from holdfast_worker.ahead import batch, clues, effects, questions, recall
from holdfast_worker.ahead.answers import Answers
from holdfast_worker.ahead.contents import Contents, Use
from holdfast_worker.ahead.flights import Flights
from holdfast_worker.ahead.pace import Pace
from holdfast_worker.ahead.plan import Plan
from holdfast_worker.ahead.questions import Question, may_be_small
from holdfast_worker.channel import Daemon

log = logging.getLogger(__name__)

Ask = Callable[[dict[str, Any]], bytes]

OLDEST_SECONDS = 60.0
_ALLOWANCE = 32
_MASTERS_SHARE = 0.5  # of a repeat that is left out: a long run is then lighter, and not just level
_COST_IN_A_BATCH = 1 / 16  # of a question, in requests
_MOST_BYTES_UNDER_WAY = questions.LARGEST_BODY
_UNKNOWN_SIZE = _MOST_BYTES_UNDER_WAY // 4


class Run:
    def __init__(self, daemon: Daemon, cachedir: str, memory: recall.Recall) -> None:
        self._memory = memory
        self._answers = Answers()
        self._plan = Plan(memory.steps)
        self._contents = Contents(cachedir, self._answers, self._plan)
        self._pace = Pace()
        self._flights = Flights(daemon, self._pace)
        self._bundles = batch.Bundles(daemon)
        self._takes_batches: bool | None = None  # until the master has shown it
        self._credit = _ALLOWANCE - 1.0  # one is for finding out whether it takes batches
        self._chunks: object = None
        self._has_forked = False
        self._has_large_unknowns = False
        self.is_syncing = self.is_trial = False
        self._synced: set[str] = set()
        self._questions = self._requests = self._downloads = 0
        # Since the last effect:
        self._first_asked_at: float | None = None
        self._listed: set[str] = set()
        self._unused: set[Question] = set()
        self._has_no_tops = False

    def end(self) -> None:
        self._flights.close()
        self._memory.save(self._plan.record())
        log.debug(
            "%d questions for the fileserver took %d requests; files not fetched ahead: %d",
            self._questions,
            self._requests,
            self._downloads,
        )

    # What the run does

    def had_effect(self) -> None:
        self._plan.had_effect(wasted=bool(self._unused))
        self._forget()

    def made_file(self, path: str) -> None:
        """Its only effect was to make this file or directory, and the directories above it."""
        if not self._takes_batches:
            self.had_effect()
            return
        self._answers.forget_for_new_file(path)
        self._listed.clear()

    def forked(self) -> None:
        self._has_forked = True

    def abandon(self) -> None:
        """In a forked child."""
        self._flights.close()

    def _forget(self) -> None:
        self._answers.forget()
        self._listed.clear()
        self._unused.clear()
        self._first_asked_at, self._has_no_tops = None, False

    # What it is about to do

    @property
    def _guesses(self) -> bool:
        return self._takes_batches is not False or not self._pace.is_short_line

    def will_render(self, matches: Mapping[Any, Iterable[Any]]) -> None:
        for saltenv, patterns in matches.items() if self._guesses else ():
            listing = self._contents.listing(str(saltenv))
            for pattern in patterns:
                self._lead(clues.files_of_sls(str(pattern), str(saltenv), listing), Use())

    def will_copy(self, pairs: Iterable[tuple[str, str]], low: Mapping[str, Any]) -> None:
        """Targets with their sources, in the order in which file.recurse takes them."""
        files = []
        for target, url in pairs if self._guesses else ():
            file = clues.file_at(url, "base")
            if file and not clues.leaves_alone(low, target):
                self._contents.expect(file, self._use(low, target))
                files.append(file)
        self._plan.expect_now(files)

    def begins_state(self, low: Mapping[str, Any], chunks: Sequence[Mapping[str, Any]]) -> None:
        if chunks is not self._chunks:
            self._chunks = chunks
            self._plan.set_states([self._foresee(each) for each in chunks])
        self._plan.begin(_key_of(low), stops=effects.is_likely_to_have_effects(low))

    def _foresee(self, low: Mapping[str, Any]) -> tuple[str, bool, Question | None]:
        source = None
        if self._guesses and effects.reports(low) and not effects.is_conditional(low):
            is_choice = isinstance(low.get("source"), list)
            listing = self._contents.listing(clues.saltenv_of(low)) if is_choice else ()
            source = clues.source_of(low, listing)
        if source:
            self._contents.expect(source, self._use(low, str(low.get("name"))))
            if source not in self._plan.familiar and self._contents.is_new(source):
                self._plan.lead([source])
        return _key_of(low), effects.is_likely_to_have_effects(low), source

    def _use(self, low: Mapping[str, Any], target: str) -> Use:
        return Use(bool(low.get("template")), target, self.is_trial)

    def _lead(self, files: Iterable[Question], use: Use) -> None:
        for file in files:
            self._plan.lead([file])
            self._contents.expect(file, use)

    # What it asks

    def answer(self, load: dict[str, Any], ask: Ask) -> bytes:
        """The master's reply, packed. `ask` sends a request as Salt would, and waits."""
        if self._has_forked:
            self._has_forked = bool(multiprocessing.active_children())
            self.had_effect()
            if self._has_forked:
                return ask(load)
        now = time.clock_gettime(time.CLOCK_BOOTTIME)  # answers age while the machine sleeps, too
        if self._first_asked_at is not None and now - self._first_asked_at > OLDEST_SECONDS:
            self._forget()
        question = Question.asked_by(load)
        if not question:
            return self._pass_on(load, ask)
        if self._first_asked_at is None:
            self._first_asked_at = now
        self._questions += 1
        self._credit += 1
        if question.command == questions.BODY:
            reply = self._chunk(question, load, ask)
        else:
            reply = self._look_up(question, load, ask)
        self._send_more()
        return reply

    def _pass_on(self, load: dict[str, Any], ask: Ask) -> bytes:
        command = load.get("cmd")
        if command == "_master_tops" and self._has_no_tops:
            return questions.pack({})
        # Compiling pillar or tops runs the operator's code on the master, which may write files.
        if command not in (*questions.COMMANDS, *effects.HARMLESS_REQUESTS):
            self.had_effect()
        return self._timed(ask, load) if command == "_master_opts" else ask(load)

    def _timed(self, ask: Ask, load: dict[str, Any]) -> bytes:
        began = time.monotonic()
        reply = ask(load)
        self._pace.answered(time.monotonic() - began)
        return reply

    def _request(self, ask: Ask, load: dict[str, Any]) -> bytes:
        self._requests += 1
        self._credit -= 1
        return self._timed(ask, load)

    def _look_up(self, question: Question, load: dict[str, Any], ask: Ask) -> bytes:
        self._plan.note(question)
        if question.command in questions.LISTINGS and question.saltenv not in self._listed:
            self._listed.add(question.saltenv)
            self._plan.rewind()
        if question not in self._answers:
            self._wait_for(question)
        elif question not in self._unused:
            self._credit -= _MASTERS_SHARE
        if question not in self._answers and self._takes_batches is not False:
            self._ask_in_a_batch(question, ask)
        packed = self._answers.get(question)
        if packed is None:
            self._plan.rewind()
            self._send_more(besides=question)
            packed = self._request(ask, question.load())
            if not self._take(question, packed, self._answers.epoch):
                return self._request(ask, load) if question.command == questions.HASH else packed
        self._unused.discard(question)
        if self.is_syncing and question == Question(questions.FILES, question.saltenv):
            self._foresee_sync(question.saltenv)
        if question.command != questions.HASH:
            return packed
        hashed, stat = salt.payload.loads(packed)
        # Of what the master has found, Salt's client reads only this.
        return questions.pack({"stat": stat} if load["cmd"] == questions.FIND else hashed)

    def _foresee_sync(self, saltenv: str) -> None:
        if self._guesses and saltenv not in self._synced:
            self._synced.add(saltenv)
            modules = clues.modules_in(saltenv, self._contents.listing(saltenv))
            self._lead(modules, Use(rendered=False))

    def _chunk(self, question: Question, load: dict[str, Any], ask: Ask) -> bytes:
        file, start = question.file, load.get("loc")
        self._wait_for(question)
        self._contents.wanted.pop(file, None)
        reply = self._answers.chunk(file, start)
        version = self._answers.last_seen.get(file) if file in self._answers else None
        if not reply and start == 0 and self._takes_batches and version and may_be_small(version):
            self._ask_in_a_batch(question, ask)
            reply = self._answers.chunk(file, start)
        if reply:
            return reply
        self._requests += 1
        self._downloads += start == 0
        self._credit -= 1
        reply = ask(load)
        if start == 0 and version and self._take(question, reply, self._answers.epoch):
            return self._answers.chunk(file, start) or reply
        # It is not all of the version that the run was told of: that may be gone, or go meanwhile.
        self._answers.drop(file)
        return reply

    def _take(self, question: Question, packed: bytes, epoch: int, *, firm: bool = False) -> bool:
        if question.command == questions.BODY:
            content = self._answers.keep_body(question.file, packed)
            if content is not None and self._guesses and len(content) <= questions.LARGEST_BODY:
                self._contents.read(question.file, content)
            return content is not None
        if not self._answers.keep(question, packed, epoch, firm=firm):
            return False
        if question == Question(questions.FILES, question.saltenv):
            self._contents.listed(question.saltenv, packed)
        elif question.command == questions.HASH and self._guesses:
            self._contents.consider(question)
        return True

    # Asking ahead

    def _next_guess(self, besides: Container[Question | None]) -> Question | None:
        while question := self._plan.take():
            is_barred = question.command in questions.LISTINGS and (
                question.saltenv not in self._listed
            )
            is_known = question in self._answers or question in self._flights
            if not (is_barred or is_known or question in besides):
                return question
        return None

    def _fill_batch(self, first: Question) -> list[Question]:
        asked = {first: None}
        if first.command == questions.HASH and self._contents.is_new(first):
            asked[first.body] = None
        most = min(batch.MOST_QUESTIONS - 1, (self._credit - 1) / _COST_IN_A_BATCH)
        room = self._bundles.most_files if self._answers.has_room_for_bodies else 0
        room -= _bodies_among(asked)
        for file in self._contents.wanted:
            if len(asked) < most and room > 0:
                asked[file.body] = None
                room -= 1
        self._plan.rewind()
        while len(asked) < most and (question := self._next_guess(asked)):
            asked[question] = None
            if room > 0 and self._contents.is_new(question):
                asked[question.body] = None
                room -= 1
        return list(asked)

    def _ask_in_a_batch(self, first: Question, ask: Ask) -> None:
        asked = self._fill_batch(first)
        load, files = batch.request(asked), _bodies_among(asked)
        self._requests += 1
        self._credit -= 1
        packed = self._bundles.fetch(load, files) if files > 1 else self._timed(ask, load)
        if packed is None:
            self._plan.put_back(asked)
            return
        reply = batch.read(packed)
        self._takes_batches = reply is not None
        answers = reply.answers if reply else []
        self._plan.put_back(asked[len(answers) :])
        if not reply:
            if isinstance(salt.payload.loads(packed), list):
                self._take(Question(questions.ENVS), packed, self._answers.epoch)
            return
        self._has_no_tops = not reply.has_tops
        self._credit -= len(answers) * _COST_IN_A_BATCH
        for place, (question, answer) in enumerate(zip(asked, answers, strict=False)):
            if question.command == questions.BODY:
                self._contents.wanted.pop(question.file, None)
            else:
                self._unused.add(question)
            if answer is not None:
                self._take(question, answer, self._answers.epoch, firm=place in reply.firm)

    def _wait_for(self, question: Question) -> None:
        while question in self._flights:
            self._land(wait=True)
            self._send_more(besides=question.file)

    def _land(self, *, wait: bool) -> None:
        for flight, packed in self._flights.land(wait=wait):
            is_taken = self._take(flight.question, packed, flight.epoch)
            if flight.size == _UNKNOWN_SIZE and not is_taken:
                self._has_large_unknowns = True

    def _send_more(self, besides: Question | None = None) -> None:
        if self._takes_batches is not False:
            return
        self._land(wait=False)
        while self._flights.has_room and self._credit >= 1:
            question, size = self._next_body(besides)
            if not question:
                if not (question := self._next_guess([besides])):
                    return
                self._unused.add(question)
            self._requests += 1
            self._credit -= 1
            self._flights.start(question, self._answers.epoch, size)

    def _next_body(self, besides: Question | None) -> tuple[Question | None, int]:
        wanted = self._contents.wanted
        while self._answers.has_room_for_bodies:
            file = next((f for f in wanted if f != besides and f not in self._flights), None)
            if not file:
                break
            version = self._answers.last_seen.get(file)
            if not version or (version.size is None and self._has_large_unknowns):
                del wanted[file]
                continue
            size = _UNKNOWN_SIZE if version.size is None else version.size
            if size + self._flights.bytes_expected > _MOST_BYTES_UNDER_WAY:
                break
            del wanted[file]
            return file.body, size
        return None, 0


def _bodies_among(asked: Iterable[Question]) -> int:
    return sum(question.command == questions.BODY for question in asked)


def _key_of(low: Mapping[str, Any]) -> str:
    return recall.digest(low.get("state"), low.get("__id__"), low.get("name"))
