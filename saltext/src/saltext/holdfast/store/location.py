"""Where the local databases are, and their move there from the cache, where 0.1.0 kept them.

The move copies every file, `records.db` last: its arrival decides which directory counts. A link
is left at the old place, for whatever still names it.
"""

import contextlib
import logging
import os
import pwd
import shutil
import sqlite3
from dataclasses import dataclass
from pathlib import Path

from .. import files
from ..errors import StoreError

log = logging.getLogger(__name__)

# Open to all, for the metrics file. Every other file in it is private.
DIRECTORY_MODE = 0o755
_RECORDS = "records.db"
_COPIED = "copied"  # in the old directory: all but the last file have arrived
_MOVE_SECONDS = 600.0


@dataclass(frozen=True)
class Location:
    directory: Path
    problem: str | None = None


def choose(wanted: Path, former: Path, user: str | None) -> Location:
    """For the default directory. Until it can be used, the former one serves."""
    if not _runs_as(user):  # such as salt-ssh, as root: what it made, the master could not use
        return Location(wanted if os.path.exists(wanted / _RECORDS) else former)
    try:
        files.make_directory(wanted, DIRECTORY_MODE)
        if not os.access(wanted, os.W_OK | os.X_OK):
            raise PermissionError(0, "Permission denied")
    except OSError as error:
        if os.path.exists(wanted / _RECORDS):
            return Location(wanted)  # using it fails, with the cause; a new start would hide that
        return _stay(
            former,
            f"{wanted} cannot be written ({error.strerror}). Run `install -d -o USER {wanted}`"
            " with the master's user, and restart the master",
        )
    if not _awaits_move(former, wanted):
        return Location(wanted)
    try:
        with files.Lock(wanted / "move.lock", _MOVE_SECONDS, "another process is moving it"):
            return _move(former, wanted) if _awaits_move(former, wanted) else Location(wanted)
    except (OSError, StoreError) as error:
        if (wanted / _RECORDS).exists():
            return Location(wanted, f"the old store in {former} could not be removed: {error}")
        return _stay(former, f"it could not be moved to {wanted}: {error}")


def _runs_as(user: str | None) -> bool:
    try:
        return not user or pwd.getpwnam(user).pw_uid == os.geteuid()
    except KeyError:
        return True


def _stay(former: Path, reason: str) -> Location:
    return Location(former, f"the store is in the cache, at {former}, as {reason}")


def _awaits_move(former: Path, wanted: Path) -> bool:
    has_store = (former / _RECORDS).exists() or (former / _COPIED).exists()
    return has_store and not former.samefile(wanted)


def _move(former: Path, wanted: Path) -> Location:
    if not (wanted / _RECORDS).exists():
        if any(_is_in_use(path) for path in former.glob("*.db")):
            return _stay(former, f"it is in use. Restart the master to move it to {wanted}")
        for leftover in wanted.glob("*.db*"):  # of a move that was cut off
            leftover.unlink()
        for path in (*former.glob("*.db"), *former.glob("*.db-wal"), *former.glob("overflow/*")):
            if path.name != _RECORDS:
                _copy(path, wanted / path.relative_to(former))
        files.write(former / _COPIED, b"")
        _copy(former / _RECORDS, wanted / _RECORDS)
        log.warning("holdfast: the store has moved from %s to %s", former, wanted)
    elif not (former / _COPIED).exists():
        advice = "If you want that one, stop the master and remove this one; else remove that one"
        return Location(wanted, f"{wanted} is in use, but {former} holds a store too. {advice}")
    _remove(former)
    former.symlink_to(wanted)
    return Location(wanted)


def _remove(former: Path) -> None:
    (former / _RECORDS).unlink(missing_ok=True)
    files.sync(former)
    if former.is_symlink():
        shutil.rmtree(former.resolve())
        former.unlink()
    else:
        shutil.rmtree(former)


def _is_in_use(path: Path) -> bool:
    with contextlib.closing(sqlite3.connect(path, timeout=0)) as connection:
        try:
            connection.execute("PRAGMA locking_mode = EXCLUSIVE")
            connection.execute("BEGIN EXCLUSIVE")
        except sqlite3.Error as error:
            return "locked" in str(error)  # a damaged file is moved as it is
    return False


def _copy(source: Path, target: Path) -> None:
    files.make_directory(target.parent, 0o700)
    with files.draft_of(target) as draft:
        shutil.copyfile(source, draft)
        files.sync(draft)
        draft.replace(target)
    files.sync(target.parent)
