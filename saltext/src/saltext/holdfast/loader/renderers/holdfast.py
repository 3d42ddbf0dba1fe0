"""With ``#!jinja|yaml|holdfast``, a file fails where its ``wait_for`` would be ignored."""

from typing import Any

from salt.exceptions import SaltRenderError

from saltext.holdfast import loader


def render(data: Any, saltenv: str = "base", sls: str = "", **_: Any) -> Any:
    """Leave the data as it is: the waits are made once all files of the run are known."""
    if not loader.has_wait_for:
        raise SaltRenderError(f"{saltenv}:{sls}: 'wait_for' does not work: see holdfast.status")
    if not isinstance(data, dict):
        raise SaltRenderError("the holdfast renderer comes last, as in #!jinja|yaml|holdfast")
    return data
