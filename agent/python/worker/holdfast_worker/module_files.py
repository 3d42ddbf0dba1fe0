"""Spares each of Salt's loaders the work of choosing among the same module files again.

A state run makes dozens of loaders. Salt's choice depends on nothing but the names in their
directories and a few options. Each loader checks those, so a file that has come or gone is seen.
"""

from __future__ import annotations

import functools
import os
import time
from collections.abc import Callable
from typing import Any

import salt.loader.lazy

from holdfast_worker import compat

_MOST_CHOICES = 64
# Some file systems keep coarse times, so that a second change can leave a directory's as it is.
_SETTLING_SECONDS = 5

Listing = tuple[tuple[str, ...], ...]


def remember_module_files() -> None:
    if compat.can_remember_module_files():
        loaders = salt.loader.lazy.LazyLoader
        loaders._refresh_file_mapping = while_files_stay(loaders._refresh_file_mapping)


def _names_in(directory: str) -> tuple[str, ...]:
    try:
        status = os.stat(directory)
        if time.time() - status.st_ctime < _SETTLING_SECONDS:
            return tuple(os.listdir(directory))
        return _settled_names(directory, (status.st_dev, status.st_ino, status.st_ctime_ns))
    except OSError:
        return ()


@functools.lru_cache(maxsize=4 * _MOST_CHOICES)
def _settled_names(directory: str, _stamp: tuple[int, ...]) -> tuple[str, ...]:
    """No program can set the time of a directory's last change, as it can that of its content."""
    return tuple(os.listdir(directory))


@functools.lru_cache(maxsize=_MOST_CHOICES)
def _packages_among(names: tuple[str, ...]) -> tuple[str, ...]:
    """To Salt, each name without a suffix may be a package."""
    return tuple(n for n in names if not n.startswith("_") and not os.path.splitext(n)[1])


def _with_caches(directories: list[str]) -> list[str]:
    return [path for top in directories for path in (top, os.path.join(top, "__pycache__"))]


def _list(directories: list[str]) -> Listing:
    listing = []
    for directory in _with_caches(directories):
        names = _names_in(directory)
        listing.append(names)
        listing += [_names_in(os.path.join(directory, name)) for name in _packages_among(names)]
    return tuple(listing)


def _may_collide(directories: list[str]) -> bool:
    """Salt logs an error each time that it finds a package and a module of one name."""
    names = tuple(name for directory in _with_caches(directories) for name in _names_in(directory))
    return not set(_packages_among(names)).isdisjoint(n.split(".")[0] for n in names if "." in n)


def while_files_stay(choose: Callable[[Any], None]) -> Callable[[Any], None]:
    choices: dict[str, tuple[Listing, Any, Any, Any]] = {}

    @functools.wraps(choose)
    def choose_if_needed(loader: Any) -> None:
        opts, directories = loader.opts, list(loader.module_dirs)
        # Salt then tries to import Cython, which may have been installed since.
        if opts.get("cython_enable", True) is True:
            choose(loader)
            return
        options = opts.get("enable_zip_modules", True), list(opts.get("optimization_order", ()))
        own = set(loader.disabled), list(loader.static_modules), loader.suffix_order
        key, listing = repr((directories, options, own)), _list(directories)
        known = choices.get(key)
        if known and known[0] == listing:
            loader.file_mapping, loader.suffix_map, loader.suffix_order = (
                part.copy() for part in known[1:]
            )
            return
        choose(loader)
        if len(choices) >= _MOST_CHOICES:
            choices.clear()
        if not _may_collide(directories) and _list(directories) == listing:
            chosen = loader.file_mapping, loader.suffix_map, loader.suffix_order
            choices[key] = (listing, chosen[0].copy(), chosen[1].copy(), chosen[2].copy())

    return choose_if_needed
