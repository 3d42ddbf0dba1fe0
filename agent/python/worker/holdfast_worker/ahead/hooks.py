"""Follows Salt's calls, so that each request is known to come from a run, and each effect is seen.

Outside a run, and inside any function that effects.py does not know, requests go straight on.
"""

from __future__ import annotations

import contextlib
import functools
import importlib
import os
import threading
import time
from collections.abc import Callable, Iterator
from typing import Any

from holdfast_worker import compat
from holdfast_worker.ahead import effects, recall
from holdfast_worker.ahead.effects import Kind
from holdfast_worker.ahead.run import Ask, Run
from holdfast_worker.channel import Daemon

_DIRECTORY = "holdfast_ahead"  # in cachedir, so that it goes when the files go
_SHORTEST_PAUSE_SECONDS = 1.0  # of state.pause, during which an operator may mend a file
_RECURSE_FILES = "_gen_recurse_managed_files"


class _Place(threading.local):
    run: Run | None = None
    trusted = False  # inside a function of Salt's that only reads, or that reports its changes


_here = _Place()


def install(daemon: Daemon) -> None:
    if not compat.can_fetch_ahead():
        return
    loaded = importlib.import_module("salt.loader.lazy").LoadedFunc
    call = loaded.__call__

    def followed(function: Any, /, *args: Any, **keywords: Any) -> Any:
        run = _here.run
        if not run and function.name not in effects.RUNS:
            return call(function, *args, **keywords)
        kind = _kind_of(function, keywords)
        if kind is Kind.REPORTS and run:
            return _call_state(run, function, functools.partial(call, function), args, keywords)
        if kind is Kind.RUN:
            is_sync = function.name == effects.SYNC
            with _new_run(daemon, function, args, keywords) as new, _inside(kind, new):
                _here.trusted = new.is_syncing = is_sync
                return call(function, *args, **keywords)
        if kind is not Kind.READS or not run:
            with _inside(kind, run):
                return call(function, *args, **keywords)
        # Nearly all calls, thousands in a run, so this is spelt out.
        before = _here.trusted, run.is_syncing
        _here.trusted, run.is_syncing = True, run.is_syncing or function.name == effects.SYNC
        try:
            return call(function, *args, **keywords)
        finally:
            _here.trusted, run.is_syncing = before

    loaded.__call__ = followed
    daemon.shortcut = _answer
    os.register_at_fork(after_in_parent=_forked, after_in_child=_leave_run)


def _answer(load: dict[str, Any], ask: Ask) -> bytes:
    return _here.run.answer(load, ask) if _here.run else ask(load)


def _forked() -> None:
    if _here.run and not _here.trusted:
        _here.run.forked()


def _leave_run() -> None:
    if _here.run:
        _here.run.abandon()
        _here.run = None


def _kind_of(function: Any, keywords: dict[str, Any]) -> Kind:
    if not effects.is_salts_own(function):
        return Kind.UNKNOWN
    if not _here.run:
        return Kind.RUN if function.loader.tag == "module" else Kind.UNKNOWN
    return effects.kind_of(function.loader.tag, function.name, keywords, trusted=_here.trusted)


@contextlib.contextmanager
def _inside(kind: Kind, run: Run | None) -> Iterator[None]:
    """The run asks nothing during an unknown function, so its start can stand for its effects."""
    before = _here.run, _here.trusted
    if _here.run and kind in (Kind.UNKNOWN, Kind.RUN):
        _here.run.had_effect()
    if kind is Kind.RENDERS:
        _distrust_jinja_additions()
    _here.run = None if kind is Kind.UNKNOWN else run
    _here.trusted = kind is Kind.REPORTS
    try:
        yield
    finally:
        _here.run, _here.trusted = before


@contextlib.contextmanager
def _new_run(daemon: Daemon, function: Any, args: Any, keywords: Any) -> Iterator[Run]:
    _follow_templates()
    if function.name != effects.SYNC:
        _follow_states()
    cachedir = function.loader.opts["cachedir"]
    # The ways of asking for a highstate, or for the same SLS files, share one memory.
    named = [each for each in (*args[:1], keywords.get("mods")) if isinstance(each, (str, list))]
    job = recall.digest(daemon.group, function.name == effects.SYNC, named, keywords.get("saltenv"))
    run = Run(daemon, cachedir, recall.Recall(os.path.join(cachedir, _DIRECTORY), job))
    try:
        yield run
    finally:
        run.end()


def _call_state(run: Run, function: Any, call: Callable[..., Any], args: Any, keywords: Any) -> Any:
    name = args[0] if args else keywords.get("name")
    path = os.path.expanduser(name) if isinstance(name, str) else ""
    is_new = function.name in effects.CREATORS and os.path.isabs(path) and not os.path.lexists(path)
    result = None
    try:
        with _inside(Kind.REPORTS, run), _following_recurse(run, function, keywords):
            result = call(*args, **keywords)
    finally:
        if not effects.changed_nothing(result):
            is_made = is_new and isinstance(result, dict) and result.get("result") is True
            run.made_file(path) if is_made else run.had_effect()
    return result


@contextlib.contextmanager
def _following_recurse(run: Run, function: Any, keywords: Any) -> Iterator[None]:
    """Salt's own choice of files, after its patterns, and in its order."""
    names = function.func.__globals__ if function.name == "file.recurse" else {}
    choose = names.get(_RECURSE_FILES)
    if not choose:
        yield
        return

    def followed(*args: Any, **options: Any) -> Any:
        chosen = choose(*args, **options)
        run.will_copy(chosen[0], keywords)
        return chosen

    names[_RECURSE_FILES] = followed
    try:
        yield
    finally:
        names[_RECURSE_FILES] = choose


@functools.cache
def _follow_states() -> None:
    module = importlib.import_module("salt.state")
    call, render = module.State.call, module.BaseHighState.render_highstate

    def followed_call(state: Any, low: Any, chunks: Any = None, *more: Any, **options: Any) -> Any:
        if _here.run:
            _here.run.is_trial = bool(state.opts.get("test"))
            _here.run.begins_state(low, chunks or [low])
        return call(state, low, chunks, *more, **options)

    def followed_render(state: Any, matches: Any, *more: Any, **options: Any) -> Any:
        if _here.run:
            _here.run.will_render(matches)
        return render(state, matches, *more, **options)

    def followed_pause(state: Any, *more: Any, **options: Any) -> Any:
        began = time.monotonic()
        verdict = pause(state, *more, **options)
        if _here.run and time.monotonic() - began >= _SHORTEST_PAUSE_SECONDS:
            _here.run.had_effect()
        return verdict

    pause, module.State.check_pause = module.State.check_pause, followed_pause
    module.State.call, module.BaseHighState.render_highstate = followed_call, followed_render


def _as_kind(kind: Kind, function: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(function)
    def followed(*args: Any, **keywords: Any) -> Any:
        with _inside(kind, _here.run):
            return function(*args, **keywords)

    return followed


@functools.cache
def _follow_templates() -> None:
    """A state's template is the operator's text, and in any language but Jinja it is a program."""
    engines = importlib.import_module("salt.utils.templates").TEMPLATE_REGISTRY
    for name, engine in engines.items():
        engines[name] = _as_kind(Kind.RENDERS if name == "jinja" else Kind.UNKNOWN, engine)


_jinja_additions_seen = [0, 0, 0]


def _distrust_jinja_additions() -> None:
    """Filters, globals and tests are called without a loader. Salt only ever adds to them."""
    module = importlib.import_module("salt.utils.templates")
    tables = (
        module.JinjaFilter.salt_jinja_filters,
        module.JinjaGlobal.salt_jinja_globals,
        module.JinjaTest.salt_jinja_tests,
    )
    for number, table in enumerate(tables):
        for name, function in list(table.items())[_jinja_additions_seen[number] :]:
            is_known = effects.is_salts_own(function) and name not in effects.JINJA_THAT_REACHES_OUT
            if callable(function) and not is_known:
                table[name] = _as_kind(Kind.UNKNOWN, function)
        _jinja_additions_seen[number] = len(table)
