"""The one reader of data files. A format is recognised from its content, never from its name."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from backslide.core.errors import UsageError
from backslide.core.text import name_key
from backslide.data.columns import KNOWN_HEADERS
from backslide.data.delimited import read_delimited
from backslide.data.files import decode, read_bytes
from backslide.data.grid import Grid, table_of, with_header
from backslide.data.json_text import looks_like_json, read_json
from backslide.data.table import Table, as_text

_MMLU_HEADER = ("input", "A", "B", "C", "D", "expected")


def read_file(path: Path, headers: Iterable[str] = ()) -> Table | dict[str, Any]:
    """A table, or the JSON object that the file holds. `headers` are names that help to find the header row."""
    known = KNOWN_HEADERS | {name_key(header) for header in headers}

    def header_likeness(cells: Sequence[str]) -> int:
        return len({name_key(cell) for cell in cells if len(cell) < 100} & known)

    text = decode(read_bytes(path), str(path))
    if looks_like_json(text):
        return read_json(text, str(path))
    grid = read_delimited(text, str(path), header_likeness)
    if _is_headerless_multiple_choice(grid):
        return with_header(grid, _MMLU_HEADER, str(path))
    return table_of(grid, str(path), header_likeness)


def as_table(content: Table | dict[str, Any], source: str) -> Table:
    """An object is its one list of rows, as in `{"data": [...]}`, or else a single row."""
    if isinstance(content, dict):
        lists = {
            key: rows for key, rows in content.items() if isinstance(rows, list) and rows and isinstance(rows[0], dict)
        }
        if len(lists) > 1:
            raise UsageError(f"{source} holds several lists of rows ({', '.join(lists)}). Save one of them by itself.")
        is_row = len({name_key(key) for key in content} & KNOWN_HEADERS) > 1
        content = Table.of_records(source, enumerate([content] if is_row else next(iter(lists.values()), []), start=1))
    if not len(content):
        raise UsageError(f"{source} has no rows. Give it a header and at least one row.")
    return content


def _is_headerless_multiple_choice(grid: Grid) -> bool:
    """MMLU's layout: a question, four options and a letter."""
    return bool(grid) and all(len(cells) == 6 and as_text(cells[5]).upper() in set("ABCD") for _, cells in grid)
