"""Add, change and remove the master's engines while it runs.

Whoever may call ``engines.add`` or ``engines.modify`` can run code as the master's user.
"""

import functools
from collections.abc import Callable
from typing import Any

from saltext.holdfast import compat
from saltext.holdfast.engines.live import LiveEngines, static_names
from saltext.holdfast.extension import Extension
from saltext.holdfast.fields import Fields

__opts__: dict[str, Any]
__context__: dict[str, Any]

__func_alias__ = {"list_": "list"}


def _run(action: Callable[[LiveEngines], Any]) -> Any:
    def with_site(ext: Extension) -> Any:
        find_start = functools.partial(compat.find_engine_start, compat.plain(__opts__))
        return action(LiveEngines(ext, static_names(__opts__.get("engines")), find_start))

    return compat.run_for_operator(__opts__, __context__, with_site)


def _is_test(test: object) -> bool:
    return Fields({"test": test}).flag("test")


def _options(keywords: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in keywords.items() if not key.startswith("__")}


def list_() -> Any:
    """Show every engine. Those in the master's config are listed, but not managed.

    CLI Example: ``salt-run engines.list``
    """
    return _run(LiveEngines.describe)


def add(name: str, test: bool = False, **options: Any) -> Any:
    """Start an engine, now and whenever the master starts. ``engine_module`` defaults to the name.

    CLI Example: ``salt-run engines.add hooks engine_module=webhook port=5000``
    """
    return _run(lambda engines: engines.add(str(name), _options(options), _is_test(test)))


def modify(name: str, test: bool = False, **options: Any) -> Any:
    """Change some of an engine's options and restart it. ``None`` removes an option.

    CLI Example: ``salt-run engines.modify hooks port=5001``
    """
    return _run(lambda engines: engines.modify(str(name), _options(options), _is_test(test)))


def delete(name: str, test: bool = False) -> Any:
    """Stop an engine and forget it.

    CLI Example: ``salt-run engines.delete hooks``
    """
    return _run(lambda engines: engines.delete(str(name), _is_test(test)))


def restart(name: str, test: bool = False) -> Any:
    """Stop an engine and start it again, with its code as it is now.

    CLI Example: ``salt-run engines.restart hooks``
    """
    return _run(lambda engines: engines.restart(str(name), _is_test(test)))
