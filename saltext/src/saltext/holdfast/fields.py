"""Checked reading of a mapping that a person wrote: config, metadata or state arguments."""

import difflib
import math
from collections.abc import Mapping
from typing import Any

from .errors import InputError

_MAX_NUMBER = 2**53


class Fields:
    """Hands out typed values, and remembers which keys were asked for."""

    def __init__(self, values: object, prefix: str = "") -> None:
        if values is None:
            values = {}
        if not isinstance(values, Mapping):
            raise InputError(f"'{prefix}' must be a mapping")
        self._values = values
        self._prefix = f"{prefix}:" if prefix else ""
        self._asked: set[str] = set()

    def error(self, key: object, problem: str) -> InputError:
        return InputError(f"'{self._prefix}{key}' {problem}")

    def keys(self) -> list[Any]:
        return list(self._values)

    def get(self, key: str, default: Any = None) -> Any:
        self._asked.add(key)
        value = self._values.get(key)
        return default if value is None else value

    def has(self, key: str) -> bool:
        return self.get(key) is not None

    def section(self, key: str) -> "Fields":
        return Fields(self.get(key), self._prefix + key)

    def flag(self, key: str, default: bool = False) -> bool:
        value = self.get(key, default)
        if not isinstance(value, bool):
            raise self.error(key, "must be true or false")
        return value

    def number(self, key: str, default: float, least: float, most: float = _MAX_NUMBER) -> float:
        value = self.get(key, default)
        is_number = isinstance(value, int | float) and not isinstance(value, bool)
        if not is_number or not least <= value <= most:
            upper = "" if most == _MAX_NUMBER else f" and at most {most:.10g}"
            raise self.error(key, f"must be a number, at least {least:.10g}{upper}")
        return float(value)

    def text(self, key: str, default: str | None = None) -> str:
        """Without a default, the key is required."""
        value = self.get(key, default)
        if value is None:
            raise self.error(key, "is required")
        if not isinstance(value, str) or (not value and default is None):
            raise self.error(key, "must be text")
        return value

    def texts(self, key: str, default: tuple[str, ...] = ()) -> tuple[str, ...]:
        """A list of names or patterns. One alone needs no list, and YAML's integers are names."""
        value = self.get(key, default)
        items = value if isinstance(value, list | tuple) else [value]
        if not all(isinstance(x, str | int) and not isinstance(x, bool) and x != "" for x in items):
            raise self.error(key, "must be a list of text")
        return tuple(str(item) for item in items)

    def items(self, key: str) -> list[Any]:
        value = self.get(key, [])
        if not isinstance(value, list | tuple):
            raise self.error(key, "must be a list")
        return list(value)

    def mapping(self, key: str) -> dict[str, Any]:
        value = self.get(key, {})
        if not isinstance(value, Mapping) or not all(isinstance(name, str) for name in value):
            raise self.error(key, "must be a mapping with text keys")
        return dict(value)

    def share(self, key: str, default: int | str, least: int) -> "Share":
        """A count, a percentage such as `25%`, or `all`."""
        value = self.get(key, default)
        if value == "all":
            return Share(100, is_percent=True)
        if isinstance(value, int) and not isinstance(value, bool) and value >= least:
            return Share(value, is_percent=False)
        if isinstance(value, str) and value.endswith("%"):
            try:
                percent = float(value[:-1])
            except ValueError:
                percent = -1
            if 0 < percent <= 100 or percent == least == 0:
                return Share(percent, is_percent=True)
        raise self.error(key, f"must be 'all', a count from {least}, or a percentage such as 25%")

    def finish(self) -> None:
        """Refuse any key that nobody asked for: it is a slip, and ignoring it would hide that."""
        for key in self._values:
            if key not in self._asked:
                close = difflib.get_close_matches(str(key), sorted(self._asked), n=1)
                hint = f"; did you mean '{close[0]}'?" if close else ""
                raise self.error(key, f"is not known{hint}")


class Share:
    """Some of a number of minions."""

    def __init__(self, amount: float, *, is_percent: bool) -> None:
        self._amount = amount
        self._is_percent = is_percent

    def _of(self, total: int) -> float:
        return self._amount * total / 100 if self._is_percent else self._amount

    def at_least(self, total: int) -> int:
        return math.ceil(self._of(total))

    def at_most(self, total: int) -> int:
        return math.floor(self._of(total))
