"""Keeps a minion from speaking under another's id, or in the extension's name.

Salt proves the `id` of each request. It then files a return under any other id that the request
holds, as it must for syndics and resources, and fires a batch of events with whatever tags and data
they have. So requests pass here first, inside the master's workers, while their sender is known.
"""

import contextlib
import re
from collections.abc import Callable, Iterator, Mapping
from functools import cached_property
from pathlib import Path
from typing import Any

from .errors import HoldfastError, StoreError, one_line
from .extension import Extension, Master
from .faults import Faults

SENDER = "holdfast_sender"  # added to each event of a batch, whose data the minion chose whole
_PATIENCE_SECONDS = 1.0
_OURS = re.compile(
    r"holdfast/(minion/.*/(down|up|duplicate)|(job|returner|engine|orchestration|fleet|journal)/.*)",
    re.DOTALL,
)
_ABOUT_A_MINION = re.compile(
    r"(?:salt|holdfast)/(?:minion/([^/]+)/|job/[^/]+/(?:ret|ack|start)/([^/]+))"
)
# Those who read these take the `id` in them for the sender's.
_TRUSTED_TAGS = ("salt/job/", "salt/minion/", "holdfast/")
_END_OF_TAG = "\n\n"

Load = dict[str, Any]


class Gate:
    def __init__(self, opts: Mapping[str, Any], master: Master) -> None:
        self._opts = opts
        self._master = master
        self._has_syndics = bool(opts.get("order_masters"))
        self._faults = Faults(Path(opts["cachedir"]))

    def screen(self, request: Load) -> Load:
        """The request, less what its sender may not say. That is logged and counted."""
        command, sender = request.get("cmd"), request.get("id")
        if command == "_return":
            is_taken = self._passes(sender, self._check_return, request, False)
        elif command == "_syndic_return":
            loads = request["load"] if isinstance(request.get("load"), list) else [request]
            kept = [self._screen_relayed(sender, load) for load in loads if isinstance(load, dict)]
            return {**request, "load": kept}
        elif command != "_minion_event":
            return request
        elif "events" in request:
            return {**request, "events": self._screen_batch(sender, request)}
        else:
            is_taken = self._passes(sender, self._check_event, request.get("tag"), request, False)
        return request if is_taken else {"cmd": "_minion_event", "id": sender, "events": []}

    def _passes(self, sender: object, check: Callable[..., None], *arguments: object) -> bool:
        try:
            check(sender, *arguments)
        except Exception as error:  # what cannot be judged does not pass either
            self._faults.add("take a minion's message", error)
            return False
        return True

    def _screen_relayed(self, sender: object, load: Load) -> Load:
        returns = load.get("return")
        jid, kept = load.get("jid"), {}
        function = {"fun": load["fun"]} if "fun" in load else {}  # it outranks an item's own
        for minion, item in returns.items() if isinstance(returns, dict) else ():
            if isinstance(item, dict) and self._passes(
                sender, self._check_return, {"jid": jid, "id": minion, **item, **function}, True
            ):
                kept[minion] = item
        return {**load, "return": kept}

    def _screen_batch(self, sender: object, request: Load) -> list[Load]:
        events, kept = request["events"], []
        for event in events if isinstance(events, list) else ():
            data = event.get("data", event) if isinstance(event, dict) else None
            if not isinstance(data, dict):  # Salt could not fire it
                continue
            tags = [event.get("tag")]
            if (pretag := request.get("pretag")) is not None:
                tags.append("/".join(filter(None, [_text(pretag), _text(tags[0])])))
            if isinstance(pretag, str | bytes | None) and all(
                self._passes(sender, self._check_event, tag, data, True) for tag in tags
            ):
                kept.append({"tag": tags[0], "data": {**data, SENDER: sender}})
        return kept

    def _check_return(self, sender: object, load: Load, is_relayed: bool) -> None:
        # A resource may happen to have a minion's name, and so may a machine behind a syndic.
        is_expected = self._has_syndics if is_relayed else True
        for key in ("id", "resource_id"):  # releases before 3008 ignore the second
            if key in load:
                self._check_name(sender, load[key], is_expected)
        if any("\n" in _text(load.get(key)) for key in ("jid", "id", "resource_id")):
            raise HoldfastError(f"{one_line(sender)} sent a return whose tag would end early")
        # The keys of any other result are no tags. `fun` may be a list.
        has_failed_states = load.get("retcode") and "state." in _text(load.get("fun"))
        for tag in _tags_of_failed_states(load) if has_failed_states else ():
            if tag.startswith(("salt/", "holdfast/")) or _END_OF_TAG in tag + "\n":
                raise HoldfastError(f"{one_line(sender)} may not fire {one_line(tag)}")

    def _check_event(self, sender: object, tag: object, data: Load, is_batched: bool) -> None:
        text, is_relayed = _text(tag), is_batched and self._has_syndics
        is_allowed = isinstance(tag, str | bytes) and _END_OF_TAG not in text + "\n"
        about = _ABOUT_A_MINION.match(text)
        names = [about[1] or about[2]] if about else []
        if text.startswith(_TRUSTED_TAGS) and data.get("id") is not None:
            names.append(data["id"])
        if _OURS.fullmatch(text):  # a syndic's master may have the extension too
            is_allowed &= is_relayed and not any(self._is_accepted(name) for name in names)
        if not is_allowed:
            raise HoldfastError(f"{one_line(sender)} may not fire {one_line(text)}")
        for name in names:
            self._check_name(sender, name, is_relayed)

    def _check_name(self, sender: object, name: object, is_expected: bool) -> None:
        if name == sender or not self._is_accepted(name):
            return
        if not is_expected or self._runs_holdfast(_text(name)):
            raise HoldfastError(f"{one_line(sender)} may not speak for {one_line(name)}")

    def _is_accepted(self, name: object) -> bool:
        return self._master.accepted_key(_text(name)) is not None

    def _runs_holdfast(self, minion: str) -> bool:
        with contextlib.suppress(StoreError):
            if (known := self._ext.minions.get(minion)) and known.is_agent:
                return True
        grains, _ = self._master.cached_grains(minion) or ({}, 0)
        return "holdfast" in grains

    @cached_property
    def _ext(self) -> Extension:
        return Extension(self._opts, self._master, _PATIENCE_SECONDS)


def is_from_a_minion(tag: str, load: Mapping[str, Any]) -> bool:
    """Whether an event on the bus is a minion's word, and not the master's own."""
    about = _ABOUT_A_MINION.match(tag)
    is_failed_state = load.get("result") is False and "retcode" in load
    is_sent = SENDER in load or load.get("cmd") in ("_minion_event", "_return")
    return is_sent or is_failed_state or bool(about and about[2])


def _text(value: object) -> str:
    return value.decode(errors="replace") if isinstance(value, bytes) else str(value)


def _tags_of_failed_states(load: Load) -> Iterator[str]:
    """Salt fires an event for each, and takes its tag from the result."""
    whole = load.get("return")
    parts = list(whole.values()) if isinstance(whole, dict) else whole
    for states in [whole, *(parts if isinstance(parts, list) else ())]:
        for key, state in states.items() if isinstance(states, dict) else ():
            is_failed = isinstance(state, dict) and state.get("result") is False
            if is_failed and isinstance(key, str):
                words = key.split("_|-")
                yield f"{words[0]}.{words[-1]}"
