"""Adds the requisite ``wait_for`` to a file that starts with ``#!jinja|yaml|holdfast``."""

from collections.abc import Mapping
from typing import Any

from salt.exceptions import SaltRenderError

from saltext.holdfast.errors import InputError
from saltext.holdfast.orchestration.rewrite import rewrite


def render(data: Any, saltenv: str = "base", sls: str = "", **_: Any) -> Any:
    """Rewrite each ``wait_for`` into a wait state and a ``require``."""
    if not isinstance(data, Mapping):
        raise SaltRenderError("the holdfast renderer comes last, as in #!jinja|yaml|holdfast")
    try:
        return rewrite(data)
    except InputError as error:
        raise SaltRenderError(f"{saltenv}:{sls}: {error}") from None
