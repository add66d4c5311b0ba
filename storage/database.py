"""Opens a snapshot, in a SQLite file or on a PostgreSQL server."""

import logging
import sqlite3
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Self, TypeVar

import sqlalchemy as sa
from filelock import FileLock, Timeout

from slicecore.errors import Stopped, ThreadsliceError, UsageError, missing_extra
from slicecore.lazy import cached_property
from storage import migrations, sqlite_file
from storage.columns import from_json, to_json
from storage.faults import PassingFault, StorageFault, fault_of, report_faults
from storage.prepared import Prepared, driver_of
from storage.schema import flags

log = logging.getLogger("threadslice")
T = TypeVar("T")
# What a full disk or a lost server raises.
STORAGE_FAULTS = (OSError, StorageFault)
_JSON: dict[str, Any] = {"json_serializer": to_json, "json_deserializer": from_json}
_POOL: dict[str, Any] = {"pool_size": 4, "pool_use_lifo": True, "pool_timeout": None}
# Without these, a server that vanishes is waited for during hours.
_SERVER_DEFAULTS = {"connect_timeout": "10", "keepalives_idle": "30", "keepalives_interval": "5"}
_OUTAGE_SECONDS = 600
_SCHEMA_LOCK = 0x7468726561647331
_URL_ADVICE = (
    "--db takes a file, or a URL such as postgresql://user:password@host/database. "
    "Write an @ in a password as %40."
)


def is_url(db: str | Path) -> bool:
    """Return whether `db` is meant as a URL. A mistyped one may hold a password, so it counts."""
    text = str(db).lower()
    return "://" in text or "password=" in text or text.startswith(("postgresql:", "postgres:"))


def is_new_file(db: str | Path) -> bool:
    return not is_url(db) and not Path(db).expanduser().exists()


class Database:
    """An open snapshot. With `write`, it is made if absent, and a SQLite file is locked.

    A writer sits through an outage of the server. `session` names its connections there.
    """

    def __init__(
        self, db: str | Path, *, write: bool = False, session: str = "threadslice"
    ) -> None:
        self.path = None if is_url(db) else Path(db).expanduser().resolve()
        self.label = str(db) if self.path else _without_password(_server_url(str(db)))
        self.writing = threading.RLock()
        self._kept_in_use = threading.Lock()
        self._closed = threading.Event()
        self._patience = 0
        with ExitStack() as resources:
            self._resources = resources
            if self.path:
                self._claim_file(self.path, write, resources)
            if self.path and sqlite_file.is_read_only(self.path):
                self._open_read_only(self.path, resources)
            elif self.path:
                self._use(_file_engine(partial(sqlite_file.connect, self.path)), resources)
            else:
                self._use(_server_engine(str(db), session), resources)
            self._migrate(write)
            self._resources = resources.pop_all()
        self._patience = _OUTAGE_SECONDS if write else 0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    @property
    def is_private(self) -> bool:
        """Whether its files and exports are for their owner alone, as cookies make them."""
        if self.path and sqlite_file.is_owners_alone(self.path):
            return True
        return bool(self.rows(sa.select(flags).where(flags.c.name == "private")))

    def close(self) -> None:
        with self.writing, self._kept_in_use:
            self._closed.set()
            self._resources.close()

    @contextmanager
    def transaction(self) -> Iterator[sa.Connection]:
        """Begin a write transaction. The threads of one process take turns."""
        with self.writing:
            if self._closed.is_set():
                raise Stopped
            try:
                with self._file_transaction() if self.path else self.engine.begin() as connection:
                    yield connection
            except sqlite3.Error as error:
                raise fault_of(error, self.label) or error from None

    def write(self, work: Callable[[sa.Connection], T]) -> T:
        """Run `work` in a transaction, and again if the server went away during it."""

        def attempt() -> T:
            with self.transaction() as connection:
                return work(connection)

        return self.patiently(attempt)

    def rows(
        self, query: sa.Executable | Prepared, params: dict[str, Any] | None = None
    ) -> list[Any]:
        if isinstance(query, Prepared) and self.path:
            return self._rows_in_file(query, params or {})
        statement = query.statement if isinstance(query, Prepared) else query

        def read() -> list[Any]:
            with self.engine.connect() as connection:
                if not self.path:  # Saves the two round trips of a transaction.
                    connection.execution_options(isolation_level="AUTOCOMMIT")
                return list(connection.execute(statement, params).all())

        return self.patiently(read)

    @cached_property
    def _kept(self) -> sa.Connection:
        """A file's usual connection. Taking one from the pool costs more than a look-up does."""
        return self._resources.enter_context(self.engine.connect())

    @contextmanager
    def _file_transaction(self) -> Iterator[sa.Connection]:
        with self._kept_in_use:
            driver = driver_of(self._kept)
            try:
                with self._kept.begin():
                    driver.execute("BEGIN IMMEDIATE")  # It would begin only at the first row.
                    yield self._kept
            finally:
                if not self._kept.invalidated:
                    driver.rollback()  # A commit that fails can leave the transaction open.

    def _rows_in_file(self, query: Prepared, params: dict[str, Any]) -> list[Any]:
        """Read what is committed. During a transaction, that takes another connection."""
        is_free = self._kept_in_use.acquire(blocking=False)
        try:
            if is_free and not self._closed.is_set():
                return query.rows_in_file(driver_of(self._kept), self.engine.dialect, params)
            with self.engine.connect() as other:
                return query.rows_in_file(driver_of(other), self.engine.dialect, params)
        except sqlite3.Error as error:
            raise fault_of(error, self.label) or error from None
        finally:
            if is_free:
                self._kept_in_use.release()

    def patiently(self, work: Callable[[], T]) -> T:
        """Run `work`, and try again while the server is out of reach, up to a time limit."""
        began = None
        while True:
            try:
                return work()
            except PassingFault as fault:
                if self._patience and not began:
                    log.warning("Waiting for %s: %s", self.label, fault.cause)
                began = began or time.monotonic()
                if time.monotonic() - began >= self._patience:
                    raise
            if self._closed.wait(0.5):
                raise Stopped

    def now(self) -> sa.ColumnElement[float]:
        """Return SQL for Unix time. A server's own clock is used, since machines' clocks differ."""
        if self.path:
            return sa.literal(time.time())
        return sa.cast(sa.extract("epoch", sa.func.clock_timestamp()), sa.Double)

    def lock_schema(self, connection: sa.Connection) -> None:
        """Lock the schema for this transaction: several processes may find a database empty."""
        if not self.path:
            connection.exec_driver_sql(f"SELECT pg_advisory_xact_lock({_SCHEMA_LOCK})")

    def stream(self, query: sa.Executable, at_once: int = 1000) -> Iterator[Any]:
        """Yield a query's rows in constant memory."""
        with self.engine.connect() as connection:
            yield from connection.execution_options(yield_per=at_once).execute(query)

    def insert(self, table: sa.Table) -> Any:
        """Return an INSERT that takes `on_conflict_do_update` and `on_conflict_do_nothing`."""
        if self.path:
            from sqlalchemy.dialects import sqlite

            return sqlite.insert(table)
        from sqlalchemy.dialects import postgresql

        return postgresql.insert(table)

    def _claim_file(self, path: Path, write: bool, resources: ExitStack) -> None:
        if path.is_dir():
            raise UsageError(f"{self.label} is a folder. Give --db the name of a file.")
        if not write and not path.exists():
            raise UsageError(f"There is no snapshot at {self.label}. Name one with --db.")
        if write and sqlite_file.is_read_only(path):
            raise ThreadsliceError(
                f"Cannot write to {self.label}: it, or its folder, is read-only. "
                "Make it writable, or work on a copy."
            )
        if write:
            mode = 0o600 if sqlite_file.is_owners_alone(path) else 0o644
            lock = FileLock(f"{path}.lock", timeout=0, mode=mode, thread_local=False)
            try:
                resources.enter_context(lock)
            except Timeout:
                raise ThreadsliceError(
                    f"{self.label} is in use by another threadslice process. "
                    "Wait for it to end, or name another snapshot with --db."
                ) from None

    def _use(self, engine: sa.Engine, resources: ExitStack) -> None:
        self.engine = engine
        report_faults(engine, self.label)
        resources.callback(engine.dispose)

    def _open_read_only(self, path: Path, resources: ExitStack) -> None:
        """Open the file in place, or a temporary copy if it must be migrated or recovered."""
        if not sqlite_file.needs_recovery(path):
            self._use(_file_engine(partial(sqlite_file.connect_read_only, path)), resources)
            with suppress(StorageFault, sa.exc.DBAPIError), self.engine.connect() as connection:
                if migrations.check(connection, self.label, may_be_empty=False):
                    return
        folder = resources.enter_context(TemporaryDirectory(prefix="threadslice-"))
        copy = sqlite_file.copy_into(Path(folder), path)
        self._use(_file_engine(partial(sqlite_file.connect, copy)), resources)

    def _migrate(self, write: bool) -> None:
        try:
            with self.engine.connect() as connection:
                if migrations.check(connection, self.label, may_be_empty=write):
                    return
                if self.path:  # So that `status` and `export` can read during a harvest.
                    connection.exec_driver_sql("PRAGMA journal_mode = WAL")
                else:
                    _check_encoding(connection, self.label)
            with self.transaction() as connection:
                self.lock_schema(connection)
                migrations.upgrade(connection)
        except StorageFault as fault:
            advice = (
                "the file, and its folder's permissions and free space"
                if self.path
                else "--db, and that the server is up"
            )
            words = f"Cannot open {self.label}: {fault.cause}. Check {advice}."
            raise ThreadsliceError(words) from None
        except sa.exc.DBAPIError as error:
            raise ThreadsliceError(
                f"Cannot open {self.label}: {error.orig}. Check its name."
            ) from None


def _file_engine(connect: Callable[[], Any]) -> sa.Engine:
    return sa.create_engine(
        "sqlite://", creator=connect, poolclass=sa.QueuePool, max_overflow=16, **_POOL, **_JSON
    )


def _server_url(db: str) -> sa.URL:
    try:
        url = sa.make_url(db.strip())
    except (sa.exc.ArgumentError, ValueError):
        url = None
    is_ours = url and url.get_backend_name().lower() in ("postgresql", "postgres")
    # After a second @, part of the password would be taken for the host, and shown.
    if not url or not is_ours or db.count("@") > 1:
        raise UsageError(_URL_ADVICE)
    return url


def _without_password(url: sa.URL) -> str:
    secret = [key for key in url.query if "password" in key.lower()]
    return url.difference_update_query(secret).render_as_string(hide_password=True)


def _server_engine(db: str, session: str) -> sa.Engine:
    url = _server_url(db).set(drivername="postgresql+psycopg")
    ours = {"application_name": session, "client_encoding": "utf8"}
    url = url.set(query=_SERVER_DEFAULTS | dict(url.query) | ours)
    try:
        return sa.create_engine(url, pool_pre_ping=True, max_overflow=4, **_POOL, **_JSON)
    except ImportError:
        raise missing_extra("PostgreSQL", "postgres") from None


def _check_encoding(connection: sa.Connection, label: str) -> None:
    encoding = connection.exec_driver_sql("SHOW server_encoding").scalar()
    if encoding not in ("UTF8", "SQL_ASCII"):  # The latter stores whatever bytes it is given.
        raise UsageError(
            f"{label} is encoded in {encoding}, which cannot hold every post. "
            "Make another with: createdb --encoding UTF8 --template template0 NAME"
        )
