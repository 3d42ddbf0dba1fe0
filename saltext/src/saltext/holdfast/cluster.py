"""Runs an operator's command on each node of a cluster whose nodes keep their own waiting jobs.

Commands and answers go over Salt's bus, which any minion can write to, and so are sealed. Each node
reads them from its journal.
"""

import contextlib
import secrets
import time
from collections.abc import Callable, Iterator
from typing import Any

from . import reports
from .delivery import control
from .engines.listener import CLUSTER
from .errors import HoldfastError, InputError, SealError, StoreError
from .extension import Extension
from .following.unrecorded import Feed
from .orchestration import stopping
from .store.deliveries import Filter

Answer = dict[str, Any]

_COMMAND = f"{CLUSTER}command"
_ANSWER = f"{CLUSTER}answer/"
_ANSWER_SECONDS = 10.0
_POLL_SECONDS = 0.2
# A command that was held up for longer would hit jobs that it was not meant for. It also covers the
# difference between two nodes' clocks.
_FRESH_SECONDS = 60.0
_PIECE_DIGITS = 400_000  # well under Salt's max_event_size

_COMMANDS: dict[str, Callable[[Extension, Filter, Any], Answer]] = {
    "pending": reports.pending,
    "cancel": lambda ext, which, why: control.cancel(ext, control.known(ext, which), why),
    "redeliver": lambda ext, which, _: control.redeliver(ext, control.known(ext, which)),
    "pause": lambda ext, _, paused: control.set_paused(ext, paused),
    "abort": lambda ext, which, _: stopping.abort(ext, str(which.jid)),
}


def is_split(ext: Extension) -> bool:
    return bool(ext.settings.cluster) and not ext.settings.database


def run(ext: Extension, name: str, which: Filter, argument: object = None) -> Answer:
    """The answers of all nodes as one. It has `result: False` if a node is missing from it."""
    if not is_split(ext):
        return _COMMANDS[name](ext, which, argument)
    answers, refusal = [], None
    try:
        answers.append(_COMMANDS[name](ext, which, argument))
    except InputError as error:  # another node may know the job
        refusal = error
    missing = 0
    if not _has_the_job(which, answers):
        missing = _count_peers(ext)
        for answer in _ask(ext, [name, which.jid, which.minion, which.user, argument], missing):
            missing -= 1
            answers += [answer] if answer else []
            if _has_the_job(which, answers):
                missing = 0
                break
    if refusal and not answers and not missing:
        raise refusal
    merged: Answer = {}
    for answer in answers:
        merged = _merge(merged, answer)
    if missing:
        comment = (
            f"{missing} of the cluster's other nodes did not answer within {_ANSWER_SECONDS:g} s, "
            "so this may not cover the jobs that were published there"
        )
        merged |= {"result": False, "comment": comment, "retcode": 1}
    return merged


def _has_the_job(which: Filter, answers: list[Answer]) -> bool:
    """A job waits on one node only."""
    return bool(which.jid) and any(a.get("jobs", True) or "dropped" in a for a in answers)


def _count_peers(ext: Extension) -> int:
    """Nodes that joined later are not in the config, and those that are down are not heard."""
    heard = 0
    with contextlib.suppress(StoreError):
        others = (one for node, one in ext.fleet.witnesses().items() if node != ext.node_id)
        heard = sum(one.is_watching for one in others)
    return max(heard, ext.settings.cluster_peers)


def _merge(one: Any, other: Any) -> Any:
    if isinstance(one, dict):
        return one | {key: _merge(one[key], v) if key in one else v for key, v in other.items()}
    if isinstance(one, list):
        return sorted({*one, *other})
    if isinstance(one, bool):
        return one or other
    return one + other if isinstance(one, int) else one


def _ask(ext: Extension, command: list[Any], peers: int) -> Iterator[Answer | None]:
    """Each node's answer as it comes. None from one that does not know the job or the minion."""
    tag = f"{_ANSWER}{secrets.token_hex(8)}"
    feed = Feed(ext, tag, time.time() - _FRESH_SECONDS)
    sealed = ext.cipher.seal([ext.node_id, time.time(), tag, command], _COMMAND)
    ext.master.fire(_COMMAND, {"sealed": sealed.hex()})
    pieces: dict[str, dict[int, str]] = {}
    answered: set[str] = set()
    end = time.monotonic() + _ANSWER_SECONDS
    is_late = False
    while len(answered) < peers and not is_late:
        time.sleep(_POLL_SECONDS)
        is_late = time.monotonic() >= end
        for event in feed.read_new():
            # It opens only once all of its pieces are there.
            with contextlib.suppress(SealError, KeyError, TypeError, ValueError):
                parts = pieces.setdefault(event.load["node"], {})
                parts[event.load["at"]] = event.load["piece"]
                whole = bytes.fromhex("".join(parts[at] for at in sorted(parts)))
                node, answer = ext.cipher.open(whole, tag)
                if node not in answered and len(answered) < peers:
                    answered.add(node)
                    yield answer


class Server:
    def __init__(self, ext: Extension) -> None:
        self._ext = ext
        self._feed = Feed(ext, _COMMAND, time.time())

    def run(self) -> None:
        while True:
            try:
                self.step()
            except StoreError as error:
                self._ext.faults.add("read the journal", error)
            time.sleep(_POLL_SECONDS)

    def step(self) -> None:
        ext = self._ext
        for event in self._feed.read_new():
            try:
                sealed = bytes.fromhex(str(event.load.get("sealed")))
                node, sent, tag, command = ext.cipher.open(sealed, _COMMAND)
            except (SealError, ValueError):
                continue
            if node != ext.node_id and abs(time.time() - sent) < _FRESH_SECONDS:
                try:
                    self._obey(tag, *command)
                except HoldfastError as error:  # the node that asked reports the silence
                    ext.faults.add("obey another node of the cluster", error)

    def _obey(self, tag: str, name: str, *arguments: Any) -> None:
        ext, answer = self._ext, None
        with contextlib.suppress(InputError):
            answer = _COMMANDS[name](ext, Filter(*arguments[:-1]), arguments[-1])
        digits = ext.cipher.seal([ext.node_id, answer], tag).hex()
        for at in range(0, len(digits), _PIECE_DIGITS):
            piece = digits[at : at + _PIECE_DIGITS]
            ext.master.fire(tag, {"node": ext.node_id, "at": at, "piece": piece})
