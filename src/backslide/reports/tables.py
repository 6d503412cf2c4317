"""Tables that every report draws in its own way."""

from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Figures:
    """The first `words` columns are text, and the rest numbers. One that `quotes` replies is left out of Markdown.

    A terminal shows only the start of such a table, or of a `long` one.
    """

    title: str
    headings: Sequence[str]
    lines: Sequence[Sequence[str]]
    words: int
    guide: str = ""
    quotes: bool = False
    long: bool = False
