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


def parts_of(load: Mapping[str, Any]) -> list[tuple[str, dict[str, Any]]]:
    """Each function's name and return, if the job had several.

    Their fields are maps by name, or lists with `multifunc_ordered`. The job cache keeps no `fun`.
    """
    fields = {key: _keyed(load.get(key)) for key in ("return", "retcode", "success")}
    if not (fields["retcode"] or fields["success"]):
        return []
    names = _keyed(load.get("fun"))
    return [
        (
            str(names.get(key, f"function {key + 1}") if isinstance(key, int) else key),
            {name: values.get(key) for name, values in fields.items()},
        )
        for key in fields["return"]
    ]


def has_succeeded(load: Mapping[str, Any]) -> bool:
    return all(map(_is_success, [load, *(part for _, part in parts_of(load))]))


def _is_success(load: Mapping[str, Any]) -> bool:
    if any(value is False for value in _each(load.get("success"))):
        return False
    if any(_each(load.get("retcode"))) or load.get("return") is False:
        return False
    return all(state.get("result") is not False for state in state_results(load) or ())


def result_of(load: Mapping[str, Any]) -> Result:
    codes = [c for c in _each(load.get("retcode")) if type(c) is int and c in _RETCODES]
    return Result(SUCCEEDED if has_succeeded(load) else FAILED, max(codes, key=abs, default=None))


def _each(value: object) -> list[Any]:
    return list(_keyed(value).values()) if isinstance(value, Mapping | list | tuple) else [value]


def _keyed(value: object) -> Mapping[Any, Any]:
    if isinstance(value, Mapping):
        return value
    return dict(enumerate(value)) if isinstance(value, list | tuple) else {}
