"""Opens sweep.db, and brings it to the current format.

It uses SQLite's rollback journal. Unlike the write-ahead log of formats 1 and 2, that needs no memory shared between
processes, so it is safe on a network file system, and it lets anyone read without write access.
"""

import shutil
import sqlite3
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from runner.errors import InputError

FORMAT = 3
FILES = ("sweep.db-journal", "sweep.db-wal", "sweep.db-shm", "sweep.db")


class DamagedStore(InputError):
    """A sweep.db is corrupt or empty."""

    def __init__(self, folder: Path, problem: str) -> None:
        is_tag = folder.parent.name == "tags"
        name = f"{folder.parent.parent.name}@{folder.name}" if is_tag else folder.name
        remedy = f"Restore it from a copy, or else `sweeplab rm {name}` removes it with its models and logs."
        super().__init__(f"{folder / 'sweep.db'} {problem}. {remedy}")


@contextmanager
def reporting_damage(folder: Path) -> Iterator[None]:
    """Raise `DamagedStore` where the file itself is at fault, and not a lock, a permission or the disk."""
    try:
        yield
    except sqlite3.DatabaseError as error:
        if _code(error) in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB):
            raise DamagedStore(folder, f"cannot be read: {error}") from None
        raise


def connect(folder: Path, cleanup: ExitStack) -> sqlite3.Connection:
    """Open or create the database in `folder`. `cleanup` closes it."""
    try:
        return _connect(folder, cleanup)
    except sqlite3.OperationalError as error:
        if _code(error) not in (sqlite3.SQLITE_READONLY, sqlite3.SQLITE_CANTOPEN) or not (folder / "sweep.db").exists():
            raise
    # SQLite must write in order to read a write-ahead log, or to undo the transaction of a killed process.
    copy = Path(cleanup.enter_context(tempfile.TemporaryDirectory()))
    for name in FILES:
        with suppress(FileNotFoundError):
            shutil.copyfile(folder / name, copy / name)
    database = _connect(copy, cleanup)
    database.execute("PRAGMA query_only = ON")
    return database


def _connect(folder: Path, cleanup: ExitStack) -> sqlite3.Connection:
    database = sqlite3.connect(folder / "sweep.db", timeout=60, isolation_level=None, check_same_thread=False)
    cleanup.callback(database.close)
    database.execute("PRAGMA synchronous = NORMAL")
    if (found := stored_format(database)) > FORMAT:
        raise InputError(f"{folder} was written by a newer sweeplab (format {found}). Upgrade to open it.")
    if found == 0:
        upgrade(database)
    return database


def stored_format(database: sqlite3.Connection) -> int:
    return int(database.execute("PRAGMA user_version").fetchone()[0])


def upgrade(database: sqlite3.Connection) -> None:
    """Add the tables that are missing and raise the number, in one transaction. No stored row changes."""
    with suppress(sqlite3.OperationalError):  # another process has an old file open, so the next writer switches it
        database.execute("PRAGMA journal_mode = DELETE")
    if stored_format(database) < FORMAT:
        schema = Path(__file__).with_name("schema.sql").read_text()
        database.executescript(f"BEGIN IMMEDIATE; {schema} PRAGMA user_version = {FORMAT}; COMMIT;")


def _code(error: sqlite3.DatabaseError) -> int:
    return getattr(error, "sqlite_errorcode", 0) & 0xFF  # the higher bits give detail
