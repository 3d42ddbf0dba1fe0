"""The failures that the extension expects. Their messages are fit for an operator."""


class HoldfastError(Exception):
    """Base of every expected failure."""


class InputError(HoldfastError):
    """An option or argument is wrong. The message names it."""


class StoreError(HoldfastError):
    """A database cannot be used now. Trying again later may work."""


class SealError(HoldfastError):
    """Stored data was altered, or was written with another key."""


_MAX_LINE = 300


def one_line(text: object) -> str:
    """Make untrusted text short and printable, for a log or a table."""
    first = str(text).strip().split("\n", 1)[0][:_MAX_LINE]
    return "".join(c if c.isprintable() else "?" for c in first)
