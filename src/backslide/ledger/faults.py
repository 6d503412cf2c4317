"""Says what is wrong with a ledger that cannot be used, and what to do about it."""

import errno
import os
import sqlite3
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from backslide.core.errors import BackslideError

_ELSEWHERE = "set BACKSLIDE_HOME to another folder"
_DAMAGED = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)
# SQLite adds detail to an error's code in its higher bits.
_PRIMARY_CODE = 0xFF


class _UnreadableEntry(sqlite3.DatabaseError):
    sqlite_errorcode = sqlite3.SQLITE_CORRUPT


@contextmanager
def decoding() -> Iterator[None]:
    """SQLite does not notice damage inside a value."""
    try:
        yield
    except (ValueError, KeyError, TypeError, AttributeError, zlib.error) as error:
        raise _UnreadableEntry("an entry cannot be read") from error


def is_writable(path: Path) -> bool:
    folder = next(parent for parent in path.absolute().parents if os.path.lexists(parent))
    return os.access(folder, os.W_OK) and (os.access(path, os.W_OK) or not os.path.lexists(path))


def explained(path: Path, error: OSError | sqlite3.Error) -> BackslideError:
    code, number = getattr(error, "sqlite_errorcode", 0), getattr(error, "errno", None)
    cause = getattr(error, "strerror", None) or error
    if code & _PRIMARY_CODE in _DAMAGED or "Could not decode" in str(error):
        return BackslideError(
            f"The ledger {path} is damaged ({str(cause)[:60]}), and has not been replaced. Restore a copy, or to start "
            f"anew move it away with any -wal file beside it, or {_ELSEWHERE}. The sqlite3 program's .recover command "
            "can often save most of it."
        )
    if (
        not is_writable(path)
        or code & _PRIMARY_CODE == sqlite3.SQLITE_READONLY
        or number in (errno.EACCES, errno.EROFS)
    ):
        return BackslideError(f"The ledger {path} or its folder is read-only. Make it writable, or {_ELSEWHERE}.")
    # A quota shows as a failed write, and a disk that was full from the start as a failure to size the WAL's index.
    no_room = (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR_WRITE, sqlite3.SQLITE_IOERR_SHMSIZE)
    if code in no_room or number in (errno.ENOSPC, errno.EDQUOT):
        return BackslideError(
            f"Cannot write to the ledger {path}: its disk seems to be full ({cause}). All that was stored is kept. "
            "Free some space, then repeat the command to resume."
        )
    if code & _PRIMARY_CODE == sqlite3.SQLITE_BUSY:
        return BackslideError(f"Another program keeps the ledger {path} locked. Close it, then repeat the command.")
    return BackslideError(
        f"Cannot use the ledger {path}: {cause}. Check that it is a file on a local disk, or {_ELSEWHERE}."
    )
