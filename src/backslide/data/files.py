"""A path to bytes, and bytes to text."""

import json
from pathlib import Path

from backslide.core.errors import UsageError
from backslide.core.limits import MOST_BYTES, check_size
from backslide.data.compressed import GZIP, gunzip


def read_bytes(path: Path) -> bytes:
    """A file's content, unpacked if it is gzipped."""
    try:
        check_size(path.stat().st_size, str(path))
        with path.open("rb") as file:
            # A pipe or a device has no size to check beforehand.
            content = file.read() if path.is_file() else file.read(MOST_BYTES + 1)
    except FileNotFoundError as error:
        raise UsageError(f"There is no file '{path}'. Check the path.") from error
    except OSError as error:
        raise UsageError(f"Cannot read '{path}': {error.strerror}. Name a file that you can read.") from error
    check_size(len(content), str(path))
    return gunzip(content, str(path)) if content.startswith(GZIP) else content


def decode(content: bytes, source: str) -> str:
    """Unicode in any of its encodings, or else Windows-1252. Every line ending becomes a line feed."""
    try:
        text = content.decode(json.detect_encoding(content))
    except UnicodeDecodeError as error:
        as_utf8 = content.decode(errors="replace")
        # Windows-1252 accepts nearly any bytes, so it would turn UTF-8 with one damaged byte into nonsense unseen.
        mostly_utf8 = len(as_utf8) - len(as_utf8.encode("ascii", "ignore")) > 2 * as_utf8.count("\ufffd")
        if mostly_utf8 or error.encoding != "utf-8":
            line = content.count(b"\n", 0, error.start) + 1
            raise UsageError(f"{source}, line {line} is not valid {error.encoding}. Save it again as UTF-8.") from error
        text = content.decode("cp1252", errors="replace")
    if "\0" in text[:4096]:
        raise UsageError(f"{source} is not a text file. Save it as CSV or JSON Lines.")
    return text.replace("\r\n", "\n").replace("\r", "\n")
