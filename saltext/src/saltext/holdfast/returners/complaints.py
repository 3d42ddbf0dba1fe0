"""Several stock returners report a failure only to their log."""

import contextlib
import logging
from collections.abc import Iterator

from .. import faults
from ..errors import one_line


class Complaints(logging.Handler):
    def __init__(self) -> None:
        super().__init__(logging.ERROR)
        self.first: str | None = None

    def emit(self, record: logging.LogRecord) -> None:
        cause = record.exc_info[1] if record.exc_info else None
        text = one_line(record.getMessage()) + (f": {faults.describe(cause)}" if cause else "")
        self.first = self.first or text


@contextlib.contextmanager
def of_module(name: str) -> Iterator[Complaints]:
    logger, complaints = logging.getLogger(name), Complaints()
    if not logger.isEnabledFor(logging.ERROR):
        logger.setLevel(logging.ERROR)
    logger.addHandler(complaints)
    try:
        yield complaints
    finally:
        logger.removeHandler(complaints)
