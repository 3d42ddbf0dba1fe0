"""What one Python process leaves with the daemon, in memory only, for the next to start from.

It is pickled, not packed, so that a tuple among the grains is still a tuple after a wake. Only
built-in types go in, so any release of Salt can read it. It passes between root's processes alone.
"""

from __future__ import annotations

import dataclasses
import datetime
import os
import pickle
from collections.abc import Mapping
from typing import Any

from holdfast_worker import compat

_SCALARS = (bool, int, float, str, bytes, datetime.date, datetime.time, datetime.timedelta)
_PICKLE_PROTOCOL = 4


def plain(value: Any) -> Any:
    """A deep copy made of built-in types. What has no such form becomes its text."""
    if value is None or type(value) in _SCALARS or type(value) is datetime.datetime:
        return value
    if isinstance(value, Mapping):
        return {plain(key): plain(item) for key, item in compat.expose_pillar(value).items()}
    for container in (list, tuple, set, frozenset):
        if isinstance(value, container):
            return container(plain(item) for item in compat.expose_pillar(value))
    for number in (int, float):
        if isinstance(value, number):
            return number(value)
    return str(value)


def dumps(value: Any) -> bytes:
    return pickle.dumps(plain(value), _PICKLE_PROTOCOL)


def loads(data: bytes) -> Any:
    return pickle.loads(data)


@dataclasses.dataclass
class Memory:
    opts: dict[str, Any]  # with grains, schedule and beacons. Pillar is the daemon's to give.
    environment: dict[str, str]
    installation: tuple[int, ...]

    def pack(self) -> bytes:
        return dumps(vars(self))

    @classmethod
    def unpack(cls, data: bytes) -> Memory:
        return cls(**loads(data))

    def restore_environment(self) -> None:
        for name in os.environ.keys() - self.environment.keys():
            del os.environ[name]
        os.environ.update(self.environment)
