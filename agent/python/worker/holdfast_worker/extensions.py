"""Spares each job the search of every installed package for Salt extensions.

Salt repeats that search whenever it makes a loader. Installing or removing a package changes the
directory that holds it, so the answer stands for as long as no directory on sys.path has changed.
"""

from __future__ import annotations

import contextlib
import functools
import os
import sys
import time
from collections.abc import Callable
from typing import Any

import salt.utils.entrypoints

# A package whose directory has only just appeared may not be complete.
_SETTLING_SECONDS = 60


def remember_searches() -> None:
    module = salt.utils.entrypoints
    module.iter_entry_points = until_packages_change(module.iter_entry_points)


def until_packages_change(search: Callable[..., Any]) -> Callable[..., Any]:
    @functools.lru_cache(maxsize=8)
    def remembered(_changed_at: tuple[float, ...], group: str, name: str | None) -> Any:
        return search(group, name)

    def search_if_needed(group: str, name: str | None = None) -> Any:
        changed_at = []
        for directory in sys.path:
            with contextlib.suppress(OSError):
                changed_at.append(os.stat(directory).st_mtime)
        if time.time() - max(changed_at, default=0) < _SETTLING_SECONDS:
            return search(group, name)
        return remembered(tuple(changed_at), group, name)

    return search_if_needed
