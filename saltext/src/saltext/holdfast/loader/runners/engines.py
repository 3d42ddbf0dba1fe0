"""Add, change and remove the master's engines while it runs.

Whoever may call ``engines.add`` or ``engines.modify`` can run code as the master's user.
"""

import functools
from collections.abc import Callable
from typing import Any

from saltext.holdfast import compat
from saltext.holdfast.engines import live, rules
from saltext.holdfast.errors import HoldfastError

__opts__: dict[str, Any]
__context__: dict[str, Any]

__func_alias__ = {"list_": "list"}


def _run(action: Callable[[rules.Engines], rules.Report]) -> rules.Report:
    find_start = functools.partial(compat.find_engine_start, compat.plain(__opts__))
    try:
        with compat.open_extension(__opts__) as ext:
            static = live.configured(__opts__.get("engines"))
            return action(rules.Engines(live.MasterHost(ext, static, find_start)))
    except (rules.RefusedError, HoldfastError) as error:
        __context__["retcode"] = 1
        return rules.refusal(error)


@compat.refusing_slips
def list_() -> Any:
    """Show every engine. Those in the master's config are listed, but not managed.

    CLI Example: ``salt-run engines.list``
    """
    return _run(rules.Engines.describe)


@compat.refusing_slips
def add(name: str = "", test: bool = False, **options: Any) -> Any:
    """Start an engine, now and whenever the master starts. ``engine_module`` defaults to the name.

    CLI Example: ``salt-run engines.add hooks engine_module=webhook port=5000``
    """
    return _run(lambda engines: engines.add(name, options, test))


@compat.refusing_slips
def modify(name: str = "", test: bool = False, **options: Any) -> Any:
    """Change some of an engine's options and restart it. ``None`` removes an option.

    CLI Example: ``salt-run engines.modify hooks port=5001``
    """
    return _run(lambda engines: engines.modify(name, options, test))


@compat.refusing_slips
def delete(name: str = "", test: bool = False) -> Any:
    """Stop an engine and forget it.

    CLI Example: ``salt-run engines.delete hooks``
    """
    return _run(lambda engines: engines.delete(name, test))


@compat.refusing_slips
def restart(name: str = "", test: bool = False) -> Any:
    """Stop an engine and start it again, with its code as it is now.

    CLI Example: ``salt-run engines.restart hooks``
    """
    return _run(lambda engines: engines.restart(name, test))
