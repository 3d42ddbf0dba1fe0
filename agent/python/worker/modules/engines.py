"""Add, change and remove the minion's engines while it runs."""

# ruff: noqa: F821  (Salt's loader fills in the dunders)

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

from holdfast_worker import compat, engine
from holdfast_worker import engine_rules as rules
from holdfast_worker.added_engines import MinionHost
from holdfast_worker.memory import plain

__opts__: dict[str, Any]
__salt__: Any
__context__: dict[str, Any]

__func_alias__ = {"list_": "list"}


def _run(action: Callable[[rules.Engines], rules.Report]) -> rules.Report:
    load = functools.partial(engine.load, compat.unwrap(__opts__), compat.unwrap(__salt__))
    try:
        return action(rules.Engines(MinionHost(__opts__["holdfast_run_dir"], load)))
    except (rules.RefusedError, engine.UnusableError) as error:
        __context__["retcode"] = 1
        return rules.refusal(error)


def list_() -> dict[str, Any]:
    """Show every engine, with its state and where it is defined.

    CLI Example: ``salt '*' engines.list``
    """
    return _run(rules.Engines.describe)


def add(name: str = "", test: bool = False, **options: Any) -> dict[str, Any]:
    """Start an engine, now and whenever the minion starts. ``engine_module`` defaults to the name.

    CLI Example: ``salt '*' engines.add hooks engine_module=webhook port=5000``
    """
    return _run(lambda engines: engines.add(name, plain(options), test))


def modify(name: str = "", test: bool = False, **options: Any) -> dict[str, Any]:
    """Change some options of an added engine and restart it. ``None`` removes an option.

    CLI Example: ``salt '*' engines.modify hooks port=5001``
    """
    return _run(lambda engines: engines.modify(name, plain(options), test))


def delete(name: str = "", test: bool = False) -> dict[str, Any]:
    """Stop an added engine and forget it.

    CLI Example: ``salt '*' engines.delete hooks``
    """
    return _run(lambda engines: engines.delete(name, test))


def restart(name: str = "", test: bool = False) -> dict[str, Any]:
    """Stop any engine and start it again, with the code, grains and pillar of now.

    CLI Example: ``salt '*' engines.restart hooks``
    """
    return _run(lambda engines: engines.restart(name, test))
