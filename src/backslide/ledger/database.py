"""Opens the SQLite file and brings its schema up to date."""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from filelock import FileLock
from platformdirs import user_data_path

from backslide.core.errors import BackslideError
from backslide.ledger.faults import explained, is_writable

MIGRATIONS = sorted((Path(__file__).parent / "migrations").glob("*.sql"))
_BUSY_SECONDS = 120
_CACHE_KILOBYTES = 65536


def home() -> Path:
    return Path(os.environ.get("BACKSLIDE_HOME") or user_data_path("backslide")).expanduser()


def ledger_path() -> Path:
    return home() / "ledger.sqlite"


@contextmanager
def open_ledger(*, to_read: bool = False) -> Iterator[sqlite3.Connection]:
    """The ledger, which several processes may use at once. `with connection:` makes a transaction."""
    path = ledger_path()
    try:
        with closing(_read_only(path) if to_read and not is_writable(path) else _connect(path)) as connection:
            yield connection
    except sqlite3.Error as error:
        raise explained(path, error) from error


@contextmanager
def scratch_ledger() -> Iterator[sqlite3.Connection]:
    """One in memory, for replies that must not be kept."""
    with closing(sqlite3.connect(":memory:", isolation_level="IMMEDIATE")) as connection:
        _migrate(connection, Path())
        yield connection


def _connect(path: Path) -> sqlite3.Connection:
    try:
        if not is_writable(path):
            raise PermissionError
        path.parent.mkdir(parents=True, exist_ok=True)
        # Switching to WAL does not wait for other writers, so two first runs have to take turns.
        with FileLock(path.with_suffix(".lock")):
            connection = sqlite3.connect(path, timeout=_BUSY_SECONDS, isolation_level="IMMEDIATE")
            try:
                _migrate(connection, path)
            except BaseException:
                connection.close()
                raise
    except OSError as error:
        raise explained(path, error) from error
    return connection


def _read_only(path: Path) -> sqlite3.Connection:
    """A private copy, which can be migrated."""
    copy = sqlite3.connect("", isolation_level="IMMEDIATE")
    if path.exists():
        # SQLite cannot read through a WAL without making files beside it, unless they are there already.
        mode = "mode=ro" if Path(f"{path}-wal").exists() else "immutable=1"
        with closing(sqlite3.connect(f"{path.absolute().as_uri()}?{mode}", uri=True)) as original:
            original.backup(copy)
    _migrate(copy, path)
    return copy


def _migrate(connection: sqlite3.Connection, path: Path) -> None:
    (version,) = connection.execute("PRAGMA user_version").fetchone()
    if version > len(MIGRATIONS):
        raise BackslideError(
            f"The ledger {path} was written by a newer backslide (format {version}; this one reads up to "
            f"{len(MIGRATIONS)}). Upgrade backslide, or set BACKSLIDE_HOME to another folder."
        )
    connection.execute("PRAGMA journal_mode = WAL")
    connection.execute("PRAGMA synchronous = NORMAL")
    connection.execute(f"PRAGMA cache_size = -{_CACHE_KILOBYTES}")
    for number, migration in enumerate(MIGRATIONS[version:], start=version + 1):
        script = migration.read_text(encoding="utf-8")
        connection.executescript(f"BEGIN IMMEDIATE;\n{script}\nPRAGMA user_version = {number};\nCOMMIT;")
