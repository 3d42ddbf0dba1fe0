"""The package that the entry points name: all that Salt's loader sees. Its files are thin."""

import functools
import sys
from typing import Any

has_wait_for = False


def add_wait_for() -> dict[str, list[str]]:
    """Give orchestrations the requisite `wait_for`. The answer is that of an entry point.

    Salt calls this whenever it makes a loader, as each state run does. Minions that share the
    master's Python call it too, so it imports nothing yet.
    """
    global has_wait_for
    state_class: Any = getattr(sys.modules.get("salt.state"), "State", None)
    usual = getattr(state_class, "requisite_in", None)
    if has_wait_for or usual is None:
        return {}

    @functools.wraps(usual)
    def requisite_in(state: Any, high: Any) -> Any:
        # Not for salt-ssh, which has a class of its own, and runs the states elsewhere.
        if state.opts.get("__role") != "master" or type(state) is not state_class:
            return usual(state, high)
        high, errors = _with_waits(state, high)
        return (high, errors) if errors else usual(state, high)

    state_class.requisite_in, has_wait_for = requisite_in, True
    return {}


def _with_waits(state: Any, high: Any) -> tuple[Any, list[str]]:
    # Nothing that needs a library: without one, every orchestration would fail.
    import salt.utils.args

    from ..errors import InputError
    from ..orchestration.rewrite import rewrite

    def takes(function: str, argument: str) -> bool:
        found = state.states.get(function)
        return bool(found and argument in salt.utils.args.get_function_argspec(found).args)

    try:
        return rewrite(high, takes), []
    except InputError as error:
        return high, [str(error)]
