"""One interface to SQLite and PostgreSQL, over peewee's connections, transactions and dialects.

Statements are written once, in the SQL that both understand, with `?` for every value. They are
text, not peewee's query objects, because building one of those costs more than the whole budget of
a return on the master's path.
"""

import contextlib
import os
import sqlite3
import urllib.parse
import weakref
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import peewee

from ..errors import StoreError, one_line

Row = tuple[Any, ...]
PATIENCE_SECONDS = 10.0
_MAX_PARAMETERS = 900  # older SQLite takes 999
_PAGE_BYTES = 4096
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


class Database:
    """Connects and migrates on first use, and again after any failure."""

    _column_types: dict[str, str]

    def __init__(self, backend: Any, schema: Schema, label: str) -> None:
        self._backend = backend
        self._schema = schema
        self.label = label
        _DATABASES.add(self)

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
        if not rows:
            return
        step = _MAX_PARAMETERS // len(rows[0])
        marks = f"({','.join('?' * len(rows[0]))})"
        for start in range(0, len(rows), step):
            chunk = rows[start : start + step]
            self.run(
                f"INSERT INTO {table_and_columns} VALUES {','.join([marks] * len(chunk))}"
                " ON CONFLICT DO NOTHING",
                *(value for row in chunk for value in row),
            )

    @contextlib.contextmanager
    def transaction(self) -> Iterator[None]:
        """Writers take turns, in both databases. An inner transaction joins the outer."""
        if self._backend.in_transaction():
            yield
            return
        try:
            self._ensure_connected()
            with self._exclusive():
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

    def close(self) -> None:
        if not self._backend.in_transaction():
            with contextlib.suppress(*_FAILURES):
                self._backend.close()

    def _exclusive(self) -> contextlib.AbstractContextManager[object]:
        raise NotImplementedError

    def _connect(self) -> None:
        self._backend.connect()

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

    def _execute(self, sql: str, values: Sequence[object]) -> Any:
        self._ensure_connected()
        return self._backend.execute_sql(sql.replace("?", self._backend.param), values)

    def _ensure_connected(self) -> None:
        if not self._backend.is_closed():
            return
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
        version, known = int(self.fact("version") or 0), len(self._schema.migrations)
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
            self.set_fact("version", len(self._schema.migrations))


class Sqlite(Database):
    def __init__(
        self, directory: Path, schema: Schema, max_bytes: int, patience: float = PATIENCE_SECONDS
    ) -> None:
        self._column_types = {"blob": "BLOB", "real": "REAL"}
        self._path = directory / f"{schema.name}.db"
        pragmas = {
            "synchronous": "normal",
            "secure_delete": "fast",
            # Housekeeping checkpoints, so that a master's worker seldom has to wait for the disk.
            "wal_autocheckpoint": 8192,
            "journal_size_limit": 64 << 20,
            # Pruning holds the file to `max_bytes`. This wall is for when nobody prunes.
            "max_page_count": min(2 * max_bytes // _PAGE_BYTES, 2**30),
        }
        backend = peewee.SqliteDatabase(
            str(self._path), pragmas=pragmas, timeout=patience, autoconnect=False
        )
        super().__init__(backend, schema, str(self._path))

    def last_id(self) -> int:
        return int(self.value("SELECT last_insert_rowid()"))

    def used_bytes(self) -> int:
        pages = self.value("PRAGMA page_count") - self.value("PRAGMA freelist_count")
        return int(pages * self.value("PRAGMA page_size"))

    def checkpoint(self) -> None:
        self.rows("PRAGMA wal_checkpoint(PASSIVE)")

    def _exclusive(self) -> contextlib.AbstractContextManager[object]:
        transaction: contextlib.AbstractContextManager[object] = self._backend.atomic("IMMEDIATE")
        return transaction

    def _connect(self) -> None:
        if not self._path.exists():
            self._create()
        self._backend.connect()

    def _create(self) -> None:
        # Made aside and linked into place: SQLite does not wait for a lock while it switches to
        # WAL, so workers that met at a new file would fail. Its side files inherit the mode.
        self._path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        draft = self._path.with_suffix(f".{os.urandom(8).hex()}")
        try:
            draft.touch(mode=0o600)
            with contextlib.closing(sqlite3.connect(draft)) as connection:
                connection.execute("PRAGMA journal_mode = WAL")
            with contextlib.suppress(FileExistsError):
                os.link(draft, self._path)
        finally:
            draft.unlink(missing_ok=True)


class Postgres(Database):
    def __init__(self, url: str, schema: Schema) -> None:
        self._column_types = {"blob": "BYTEA", "real": "DOUBLE PRECISION"}
        self._url = url
        # A server that has vanished must not hold us for the kernel's quarter of an hour.
        backend = peewee.PostgresqlDatabase(
            url,
            autoconnect=False,
            connect_timeout=5,
            keepalives_idle=10,
            keepalives_interval=5,
            tcp_user_timeout=20_000,
            application_name="saltext.holdfast",
        )
        super().__init__(backend, schema, "the shared database")

    @contextlib.contextmanager
    def _exclusive(self) -> Iterator[None]:
        with self._backend.atomic():
            self.rows("SELECT pg_advisory_xact_lock(?)", _WRITE_LOCK)
            yield

    def _connect(self) -> None:
        try:
            self._backend.connect()
        except peewee.ImproperlyConfigured:
            raise StoreError("'holdfast:database' needs saltext.holdfast[postgres]") from None
        # Nor may a master that froze while it held the lock stop the others.
        self.run("SET idle_in_transaction_session_timeout = '30s'")
        self.run("SET statement_timeout = '60s'")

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
