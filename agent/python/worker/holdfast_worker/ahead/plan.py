"""What a run is expected to ask, in order, and how far ahead it is worth asking.

A run is a row of steps: the stretches of compiling between one effect and the next, and then the
states. Answers do not outlast an effect, so asking ahead ends at a step that is likely to have
one. Leads are asked for whatever lies between, but only once: they bring new files' contents.
"""

from __future__ import annotations

import dataclasses
import sys
from collections import deque
from collections.abc import Iterable

from holdfast_worker.ahead.questions import Question
from holdfast_worker.ahead.recall import MOST_QUESTIONS, Recalled

_COMPILING = "compiling"


@dataclasses.dataclass
class Step:
    key: str
    stops: bool  # an effect is likely to come before its questions
    expected: list[Question]
    asked: dict[Question, None] = dataclasses.field(default_factory=dict)  # in order
    begun: bool = False


class Plan:
    def __init__(self, recalled: list[Recalled]) -> None:
        self._recalled = {step.key: step.asked for step in recalled}
        self.familiar = {question for step in recalled for question in step.asked}
        self._steps = [Step(step.key, step.stops, list(step.asked)) for step in recalled]
        self._places = {step.key: place for place, step in enumerate(self._steps)}
        self._history: list[Step] = []
        self._imports: dict[Question, list[Question]] = {}
        self._leads: deque[Question] = deque()
        self._led: set[Question] = set()
        self._queue: deque[Question] = deque()
        self._place = 0
        self._queued_to = -1  # the last step whose questions have entered the queue
        self._reach = sys.maxsize  # in steps
        self._quiet_steps = 0
        self._is_compiling = True
        self._begin_compiling()

    @property
    def _step(self) -> Step:
        return self._steps[self._place]

    def _begin_compiling(self) -> None:
        self.begin(f"{_COMPILING} {len(self._history)}", stops=True)

    def set_states(self, states: Iterable[tuple[str, bool, Question | None]]) -> None:
        """Each with its key, whether it stops, and its source."""
        self._steps = [
            Step(key, stops, [*([source] if source else ()), *self._recalled.get(key, ())])
            for key, stops, source in states
        ]
        self._places = {step.key: place for place, step in enumerate(self._steps)}
        self._is_compiling, self._reach, self._quiet_steps = False, sys.maxsize, 0
        self._place, self._queued_to = 0, -1

    def begin(self, key: str, *, stops: bool) -> None:
        if key not in self._places:
            self._places[key] = len(self._steps)
            self._steps.append(Step(key, stops, []))
        before, self._place = self._place, self._places[key]
        if not self._step.begun:
            self._step.begun = True
            self._history.append(self._step)
        self._reach = max(self._reach, self._quiet_steps)
        self._quiet_steps += 1
        if not before <= self._place <= self._queued_to:
            self.rewind()

    def note(self, question: Question) -> None:
        if len(self._step.asked) < MOST_QUESTIONS:
            self._step.asked[question] = None

    def expect_now(self, questions: list[Question]) -> None:
        """In place of what the present step was expected to ask."""
        self._step.expected = questions
        self.rewind()

    def lead(self, questions: Iterable[Question]) -> None:
        for question in questions:
            is_new = question not in self._led and question not in self.familiar
            if is_new and len(self._led) < MOST_QUESTIONS:
                self._led.add(question)
                self._leads.append(question)

    def put_back(self, questions: list[Question]) -> None:
        self._leads.extendleft(reversed([each for each in questions if each in self._led]))
        self.rewind()

    def imports(self, file: Question, others: list[Question]) -> None:
        self._imports[file] = others
        self.lead(others)

    def had_effect(self, *, wasted: bool) -> None:
        """Where effects come close together, as in a first run, each step asks for itself."""
        if wasted:
            self._reach = self._quiet_steps // 2
        self._quiet_steps = 0
        if self._is_compiling and self._step.asked:
            self._begin_compiling()
        self.rewind()

    def rewind(self) -> None:
        self._queue.clear()
        self._queued_to = self._place - 1

    def take(self) -> Question | None:
        """The next that is worth asking. It may have been answered already."""
        while not self._queue:
            place = self._queued_to + 1
            if place > self._place:
                if self._leads:
                    return self._leads.popleft()
                if place >= len(self._steps) or place - self._place > self._reach:
                    return None
                if self._steps[place].stops and not self._steps[place].begun:
                    return None
            self._queued_to = place
            if place == self._place or not self._steps[place].begun:
                self._queue.extend(self._still_to_ask(self._steps[place]))
        return self._queue.popleft()

    def _still_to_ask(self, step: Step) -> list[Question]:
        found, seen = list(step.expected), set(step.expected)
        for question in found:
            more = [each for each in self._imports.get(question, ()) if each not in seen]
            seen.update(more)
            found.extend(more)
        return [question for question in found if question not in step.asked]

    def record(self) -> list[Recalled]:
        return [
            Recalled(step.key, step.stops, list(step.asked))
            for step in self._history
            if step.asked or step.stops
        ]
