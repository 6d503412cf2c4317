"""Unpacks gzip and zip files, within the limits."""

import gzip
import io
import sys
import zlib
from collections.abc import Iterator
from contextlib import contextmanager

from backslide.core.errors import BackslideError, UsageError
from backslide.core.limits import check_size
from backslide.core.text import shorten

# Inspect compresses its logs with Zstandard, which the standard library reads from Python 3.14.
if sys.version_info >= (3, 14):
    from zipfile import ZipFile
else:
    from backports.zstd.zipfile import ZipFile

__all__ = ["GZIP", "ZIP", "ZipFile", "damage_reported", "gunzip", "open_zip"]

GZIP, ZIP = b"\x1f\x8b", b"PK\x03\x04"
_CHUNK = 2**22


def gunzip(content: bytes, source: str) -> bytes:
    """The size is counted before anything is kept, since a gzip file's own statement of it can lie."""
    try:
        with io.BytesIO(content) as packed, gzip.GzipFile(fileobj=packed) as file:
            while file.read(_CHUNK):
                check_size(file.tell(), source, packed=packed.tell())
        return gzip.decompress(content)
    except (OSError, EOFError, zlib.error) as error:
        raise _damaged(source, "gzip file", error) from error


@contextmanager
def open_zip(content: bytes, source: str) -> Iterator[ZipFile]:
    """No member unpacks to more than the size that it declares."""
    with damage_reported(source, "zip archive"), ZipFile(io.BytesIO(content)) as archive:
        check_size(sum(member.file_size for member in archive.infolist()), source, packed=len(content))
        yield archive


@contextmanager
def damage_reported(source: str, kind: str) -> Iterator[None]:
    try:
        yield
    except BackslideError:
        raise
    except Exception as error:  # Each library has many exceptions of its own for a damaged file.
        raise _damaged(source, kind, error) from error


def _damaged(source: str, kind: str, error: Exception) -> UsageError:
    return UsageError(f"{source} is not a sound {kind} ({shorten(str(error), 100)}). Save or download it again.")
