"""Spares each start of the worker the compiling of its own modules.

Python's caches beside them would need a directory that can be written, and go by a file's time and
size, which two versions of a package can share. Here a module's code is found by its text.
"""

from __future__ import annotations

import contextlib
import hashlib
import importlib.machinery
import os
import sys
from collections.abc import Iterator, Sequence
from types import CodeType
from typing import Any

from holdfast_worker import checked_file

# The number is that of the format.
FILE_NAME = "holdfast-worker.1"


@contextlib.contextmanager
def compiled_once(directory: str, package: str = "holdfast_worker") -> Iterator[None]:
    """For the modules of the package that are imported meanwhile."""
    path = os.path.join(directory, FILE_NAME)
    stored: dict[bytes, CodeType] = checked_file.read(path, sys.flags.optimize) or {}
    used: dict[bytes, CodeType] = {}

    class Loader(importlib.machinery.SourceFileLoader):
        def get_code(self, fullname: str) -> CodeType:
            source = self.get_data(self.path)
            key = hashlib.sha256(os.fsencode(self.path) + b"\0" + source).digest()
            used[key] = stored.get(key) or self.source_to_code(source, self.path)
            return used[key]

    class Finder:
        def find_spec(self, name: str, places: Sequence[str] | None, _target: Any = None) -> Any:
            if not name.startswith(f"{package}."):
                return None
            spec = importlib.machinery.PathFinder.find_spec(name, places)
            if spec and spec.origin and spec.origin.endswith(".py"):
                spec.loader = Loader(name, spec.origin)
            return spec

    finder = Finder()
    sys.meta_path.insert(0, finder)
    try:
        yield
    finally:
        sys.meta_path.remove(finder)
    if used.keys() != stored.keys():
        checked_file.write(path, sys.flags.optimize, used)
