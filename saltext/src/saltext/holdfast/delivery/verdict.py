"""Whether a return tells of success."""

from collections.abc import Mapping
from typing import Any

from ..store.deliveries import Result

SUCCEEDED = "succeeded"
FAILED = "failed"
_RETCODES = range(-(2**31), 2**31)


def state_results(load: Mapping[str, Any]) -> list[Mapping[str, Any]] | None:
    """None unless the return is that of a state run."""
    ret = load.get("return")
    if isinstance(ret, Mapping) and ret and all("_|-" in str(tag) for tag in ret):
        return [state for state in ret.values() if isinstance(state, Mapping)]
    return None


def has_succeeded(load: Mapping[str, Any]) -> bool:
    # A job with several functions has a `retcode` and a `success` for each.
    if any(value is False for value in _each(load.get("success"))):
        return False
    if any(_each(load.get("retcode"))) or load.get("return") is False:
        return False
    return all(state.get("result") is not False for state in state_results(load) or ())


def result_of(load: Mapping[str, Any]) -> Result:
    codes = [c for c in _each(load.get("retcode")) if type(c) is int and c in _RETCODES]
    return Result(SUCCEEDED if has_succeeded(load) else FAILED, max(codes, key=abs, default=None))


def _each(value: object) -> list[Any]:
    if isinstance(value, Mapping):
        return list(value.values())
    return list(value) if isinstance(value, list | tuple) else [value]
