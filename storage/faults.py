"""Tells a failure of the database or its disk from a value that it cannot store."""

import errno
import sqlite3

import sqlalchemy as sa

from slicecore.errors import ThreadsliceError, is_interrupt

_SQLITE_FAULTS = {
    sqlite3.SQLITE_BUSY,
    sqlite3.SQLITE_CANTOPEN,
    sqlite3.SQLITE_CORRUPT,
    sqlite3.SQLITE_FULL,
    sqlite3.SQLITE_IOERR,
    sqlite3.SQLITE_READONLY,
}
# PostgreSQL's codes: connection, rollback, too many clients, shutdown.
_PASSING = ("08", "40", "53300", "57P0")
# Resources, system, read-only, privilege.
_LASTING = ("53", "58", "25006", "42501")
_NO_ROOM = {errno.ENOSPC, errno.EDQUOT, errno.EFBIG}


class StorageFault(ThreadsliceError):
    """The database or the disk failed, which no task can be blamed for."""

    def __init__(self, place: object, cause: BaseException) -> None:
        words = cause.strerror if isinstance(cause, OSError) else None
        self.cause = words or str(cause).partition("\n")[0].rstrip(".")
        advice = "What was stored is kept: mend that, and run the same command to resume."
        if getattr(cause, "sqlite_errorcode", 0) & 0xFF == sqlite3.SQLITE_CORRUPT:
            advice = "Restore it from a copy, with any -wal file that was beside it."
        super().__init__(f"Cannot use {place}: {self.cause}. {advice}")


class PassingFault(StorageFault):
    """The server is out of reach, or asks for the transaction to be tried again."""


def is_full_disk(error: BaseException) -> bool:
    return isinstance(error, OSError) and error.errno in _NO_ROOM


def fault_of(error: BaseException, place: str) -> StorageFault | None:
    """Return the fault that a driver's error means, or None if the statement is to blame."""
    if isinstance(error, sqlite3.Error):
        is_fault = getattr(error, "sqlite_errorcode", 0) & 0xFF in _SQLITE_FAULTS
        return StorageFault(place, error) if is_fault else None
    code = getattr(error, "sqlstate", None) or ""
    # psycopg gives no code when the server did not answer.
    if code.startswith(_PASSING) or (not code and type(error).__name__ == "OperationalError"):
        return PassingFault(place, error)
    return StorageFault(place, error) if code.startswith(_LASTING) else None


def report_faults(engine: sa.Engine, place: str) -> None:
    """Make the engine raise `StorageFault`, whose message holds no SQL and no password."""

    def translate(context: sa.engine.ExceptionContext) -> BaseException | None:
        error = context.original_exception
        if not isinstance(error, Exception):
            return None
        if is_interrupt(error):  # As a passing fault, it would be retried and the run would go on.
            return KeyboardInterrupt()
        if context.is_pre_ping:
            return None
        return PassingFault(place, error) if context.is_disconnect else fault_of(error, place)

    sa.event.listen(engine, "handle_error", translate, retval=True)
