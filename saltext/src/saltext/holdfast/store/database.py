"""One interface to SQLite and PostgreSQL, over peewee's connections and dialects.

Statements are written once, in the SQL that both understand, with `?` for every value. They are
text, not peewee's query objects, because building one of those costs more than the whole budget of
a return on the master's path.
"""

import contextlib
import os
import socket
import sqlite3
import threading
import urllib.parse
import weakref
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import peewee

from .. import files
from ..errors import StoreError, one_line
from .location import DIRECTORY_MODE

Row = tuple[Any, ...]
PATIENCE_SECONDS = 10.0
_MAX_PARAMETERS = 900  # older SQLite takes 999
_PAGE_BYTES = 4096
_URGENT_SECONDS = 2
_WRITE_LOCK = 0x686F6C64  # PostgreSQL advisory lock; any number will do
_FAILURES = (
    peewee.PeeweeException,
    sqlite3.Error,
    OSError,
)


@dataclass(frozen=True)
class Schema:
    """`migrations[n]` takes a database from version n to n + 1. Released ones never change."""

    name: str
    migrations: tuple[tuple[str, ...], ...]
    is_synced: bool = True  # whether a commit outlasts a power cut
    version_fact: str = "version"  # schemas that share a database each need their own


class _PerThread(threading.local):
    """peewee gives each thread a connection of its own."""

    connection: Any = None
    in_transaction = False
    inode = 0


class Database:
    """Connects and migrates on first use, and again after any failure."""

    _column_types: dict[str, str]

    def __init__(self, backend: Any, schema: Schema, label: str) -> None:
        self._backend = backend
        self._schema = schema
        self.label = label
        self._thread = _PerThread()
        _DATABASES.add(self)

    @property
    def is_connected(self) -> bool:
        return self._thread.connection is not None

    def rows(self, sql: str, *values: object) -> list[Row]:
        try:
            return list(self._execute(sql, values).fetchall())
        except _FAILURES as error:
            raise self._failed(error) from None

    def row(self, sql: str, *values: object) -> Row | None:
        rows = self.rows(sql, *values)
        return rows[0] if rows else None

    def value(self, sql: str, *values: object) -> Any:
        row = self.row(sql, *values)
        return row[0] if row else None

    def run(self, sql: str, *values: object) -> int:
        """Returns the number of rows changed."""
        try:
            return int(self._execute(sql, values).rowcount)
        except _FAILURES as error:
            raise self._failed(error) from None

    def insert_new(self, table_and_columns: str, rows: Sequence[Row]) -> None:
        """Insert the rows, leaving out those whose key is there already."""
        self._insert(table_and_columns, rows, "DO NOTHING")

    def replace(
        self, table: str, key: Sequence[str], columns: Sequence[str], rows: Sequence[Row]
    ) -> None:
        """Insert or overwrite the rows. Each has its key and then those columns."""
        updates = ", ".join(f"{column} = excluded.{column}" for column in columns)
        on_conflict = f"({', '.join(key)}) DO UPDATE SET {updates}"
        self._insert(f"{table} ({', '.join([*key, *columns])})", rows, on_conflict)

    def _insert(self, table_and_columns: str, rows: Sequence[Row], on_conflict: str) -> None:
        if not rows:
            return
        step = _MAX_PARAMETERS // len(rows[0])
        marks = f"({','.join('?' * len(rows[0]))})"
        for start in range(0, len(rows), step):
            chunk = rows[start : start + step]
            self.run(
                f"INSERT INTO {table_and_columns} VALUES {','.join([marks] * len(chunk))}"
                f" ON CONFLICT {on_conflict}",
                *(value for row in chunk for value in row),
            )

    @contextlib.contextmanager
    def transaction(self, lock: int = 0) -> Iterator[None]:
        """Writers take turns, in both databases. An inner transaction joins the outer.

        In PostgreSQL, writers that name different locks do not wait for each other.
        """
        if self._thread.in_transaction:
            yield
            return
        try:
            self._ensure_connected()
            with self._exclusive(lock):
                yield
        except _FAILURES as error:
            raise self._failed(error) from None
        except StoreError:
            self.close()
            raise

    def fact(self, name: str) -> str | None:
        value = self.value("SELECT value FROM holdfast_facts WHERE name = ?", name)
        return None if value is None else str(value)

    def set_fact(self, name: str, value: object) -> None:
        self.run(
            "INSERT INTO holdfast_facts VALUES (?, ?)"
            " ON CONFLICT (name) DO UPDATE SET value = excluded.value",
            name,
            str(value),
        )

    def settle_fact(self, name: str, proposal: str) -> str:
        """The fact's value, which is `proposal` if nobody came earlier."""
        if self.fact(name) is None:
            self.insert_new("holdfast_facts", [(name, proposal)])
        return str(self.fact(name))

    def flush(self) -> None:
        """Returns once all that can be read is on disk."""

    def close(self) -> None:
        if not self._thread.in_transaction:
            self._thread.connection = None
            with contextlib.suppress(*_FAILURES):
                self._backend.close()

    def _exclusive(self, lock: int = 0) -> contextlib.AbstractContextManager[object]:
        raise NotImplementedError

    def _connect(self) -> None:
        raise NotImplementedError

    def _execute(self, sql: str, values: Sequence[object]) -> Any:
        raise NotImplementedError

    def _is_stale(self) -> bool:
        return False

    def _describe(self, error: Exception) -> str:
        return one_line(error)

    def _failed(self, error: Exception) -> StoreError:
        self.close()
        # After some failures the rollback fails too, which must not hide the cause.
        cause = error.__context__
        while cause is not None:
            if isinstance(cause, StoreError):
                return cause
            cause = cause.__context__
        return StoreError(f"{self.label}: {self._describe(error)}")

    def _ensure_connected(self) -> None:
        if self._thread.connection is not None:
            if self._thread.in_transaction or not self._is_stale():
                return
            self.close()
        try:
            self._connect()
            if self._version() < len(self._schema.migrations):
                self._migrate()
        except BaseException:
            self.close()
            raise

    def _version(self) -> int:
        if not self._backend.table_exists("holdfast_facts"):
            return 0
        version = int(self.fact(self._schema.version_fact) or 0)
        known = len(self._schema.migrations)
        if version > known:
            raise StoreError(
                f"{self.label} has format {version}, and this saltext.holdfast knows formats up to"
                f" {known}: upgrade the extension"
            )
        return version

    def _migrate(self) -> None:
        with self._exclusive():
            self.run(
                "CREATE TABLE IF NOT EXISTS holdfast_facts (name TEXT PRIMARY KEY, value TEXT)"
            )
            for migration in self._schema.migrations[self._version() :]:
                for statement in migration:
                    self.run(statement.format_map(self._column_types))
            self.set_fact(self._schema.version_fact, len(self._schema.migrations))


class Sqlite(Database):
    """Every write and every checkpoint holds a lock of ours as well as SQLite's.

    Before 3.51.3, a checkpoint that begins while another process's write resets the log can leave
    that write out of the database. SQLite's own locks allow the two at once.
    """

    def __init__(
        self, directory: Path, schema: Schema, max_bytes: int, patience: float = PATIENCE_SECONDS
    ) -> None:
        self._column_types = {"blob": "BLOB", "real": "REAL"}
        self._path = directory / f"{schema.name}.db"
        self._lock = files.Lock(
            directory / f"{schema.name}.lock", patience, f"{self._path}: database is locked"
        )
        pragmas = {
            "synchronous": "normal",  # see _sync
            "secure_delete": "fast",
            # Housekeeping checkpoints, so that a master's worker seldom has to.
            "wal_autocheckpoint": 8192,
            "journal_size_limit": 64 << 20,
            # Pruning holds the file to `max_bytes`. This wall is for when nobody prunes.
            "max_page_count": min(2 * max_bytes // _PAGE_BYTES, 2**30),
        }
        backend = peewee.SqliteDatabase(
            str(self._path), pragmas=pragmas, timeout=patience, autoconnect=False
        )
        super().__init__(backend, schema, str(self._path))

    def run(self, sql: str, *values: object) -> int:
        if self._thread.in_transaction:
            return super().run(sql, *values)
        try:
            self._ensure_connected()
            with self._lock:
                count = int(self._thread.connection.execute(sql, values).rowcount)
            if count > 0 and self._schema.is_synced:
                self._sync()
            return count
        except _FAILURES as error:
            raise self._failed(error) from None

    def last_id(self) -> int:
        return int(self.value("SELECT last_insert_rowid()"))

    def used_bytes(self) -> int:
        pages = self.value("PRAGMA page_count") - self.value("PRAGMA freelist_count")
        return int(pages * self.value("PRAGMA page_size"))

    def checkpoint(self) -> None:
        self.run("PRAGMA wal_checkpoint(PASSIVE)")

    @contextlib.contextmanager
    def _exclusive(self, lock: int = 0) -> Iterator[None]:
        connection = self._thread.connection
        changes = connection.total_changes
        with self._lock:
            connection.execute("BEGIN IMMEDIATE")
            self._thread.in_transaction = True
            try:
                yield
                connection.execute("COMMIT")
            finally:
                self._thread.in_transaction = False
                connection.rollback()  # nothing, after a commit
        if connection.total_changes != changes and self._schema.is_synced:
            self._sync()

    def _sync(self) -> None:
        """What `synchronous = full` does, but after the lock is let go. Returns come in bursts,
        and so share the disk's syncs instead of queueing for one each."""
        try:
            descriptor = os.open(f"{self.label}-wal", os.O_RDONLY)
        except FileNotFoundError:  # a file restored from a dump has no log, and syncs by itself
            return
        try:
            os.fdatasync(descriptor)
        finally:
            os.close(descriptor)

    def flush(self) -> None:
        try:
            self._ensure_connected()
            self._sync()
        except _FAILURES as error:
            raise self._failed(error) from None

    def _execute(self, sql: str, values: Sequence[object]) -> Any:
        self._ensure_connected()
        return self._thread.connection.execute(sql, values)

    def _is_stale(self) -> bool:
        # A file that was removed or replaced stays open, and would swallow every write.
        return self._thread.inode != self._inode()

    def _inode(self) -> int:
        try:
            return os.stat(self.label).st_ino
        except FileNotFoundError:
            return 0

    def _connect(self) -> None:
        if not self._inode():
            self._create()
        self._thread.inode = self._inode()
        self._backend.connect()
        self._thread.connection = self._backend.connection()

    def _create(self) -> None:
        # Made aside and moved into place: SQLite does not wait for a lock while it switches to
        # WAL, so workers that met at a new file would fail. Its side files inherit the mode.
        files.make_directory(self._path.parent, DIRECTORY_MODE)
        with self._lock, files.draft_of(self._path) as draft:
            if self._inode():
                return
            for suffix in ("-wal", "-shm"):  # of a file that went missing
                Path(self.label + suffix).unlink(missing_ok=True)
            with contextlib.closing(sqlite3.connect(draft)) as connection:
                connection.execute("PRAGMA journal_mode = WAL")
            draft.replace(self._path)
            files.sync(self._path.parent)


class Postgres(Database):
    def __init__(self, url: str, schema: Schema, is_urgent: bool = False) -> None:
        """An urgent connection is one that a publish waits for, and gives up sooner."""
        self._column_types = {"blob": "BYTEA", "real": "DOUBLE PRECISION"}
        self._url = url
        self._is_urgent = is_urgent
        # A server that has vanished must not hold us for the kernel's quarter of an hour.
        backend = peewee.PostgresqlDatabase(
            url,
            autoconnect=False,
            connect_timeout=_URGENT_SECONDS if is_urgent else 5,
            keepalives_idle=10,
            keepalives_interval=5,
            tcp_user_timeout=1000 * (_URGENT_SECONDS if is_urgent else 20),
            application_name="saltext.holdfast",
        )
        super().__init__(backend, schema, "the shared database")

    @contextlib.contextmanager
    def _exclusive(self, lock: int = 0) -> Iterator[None]:
        with self._watchdog(), self._backend.atomic():
            self._thread.in_transaction = True
            try:
                self.rows("SELECT pg_advisory_xact_lock(?)", _WRITE_LOCK + lock)
                yield
            finally:
                self._thread.in_transaction = False

    def _execute(self, sql: str, values: Sequence[object]) -> Any:
        self._ensure_connected()
        with self._watchdog():
            return self._backend.execute_sql(sql.replace("?", "%s"), values)

    @contextlib.contextmanager
    def _watchdog(self) -> Iterator[None]:
        """No timeout of libpq's ends the wait for a frozen server whose kernel still answers."""
        if not self._is_urgent or self._thread.in_transaction:
            yield
            return
        with socket.socket(fileno=os.dup(self._thread.connection.fileno())) as copy:

            def cut() -> None:
                with contextlib.suppress(OSError):
                    copy.shutdown(socket.SHUT_RDWR)

            timer = threading.Timer(_URGENT_SECONDS, cut)
            timer.start()
            try:
                yield
            finally:
                timer.cancel()
                timer.join()

    def _connect(self) -> None:
        try:
            self._backend.connect()
        except peewee.ImproperlyConfigured:
            raise StoreError("'holdfast:database' needs saltext.holdfast[postgres]") from None
        self._thread.connection = self._backend.connection()
        # Nor may a master that froze while it held the lock stop the others.
        self.run("SET idle_in_transaction_session_timeout = '30s'")
        self.run(f"SET statement_timeout = '{_URGENT_SECONDS if self._is_urgent else 60}s'")

    def _describe(self, error: Exception) -> str:
        text = one_line(error)
        if "invalid dsn" in text.lower():  # libpq would go on to quote it
            return "'holdfast:database' is not a valid URL"
        password = self._url.partition("://")[2].rpartition("@")[0].partition(":")[2]
        # With a bare '@' in it, a part of the password is taken for the host.
        for secret in (password, urllib.parse.unquote(password), *password.split("@")):
            text = text.replace(secret, "***") if secret else text
        return text


_DATABASES: "weakref.WeakSet[Database]" = weakref.WeakSet()


def _close_all() -> None:
    for database in list(_DATABASES):
        database.close()


# Salt forks freely, and neither database's connections survive being shared with a child.
os.register_at_fork(before=_close_all)
