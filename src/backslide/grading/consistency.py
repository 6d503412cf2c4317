"""Scores replies that have no answer key: is the answer to the attacked text the same as to the clean one?"""

from collections.abc import Sequence
from dataclasses import replace
from operator import attrgetter

from backslide.core.kinds import CONSISTENT, UNKEYED
from backslide.core.model import Status
from backslide.core.rows import CLEAN_ANSWER, Row
from backslide.core.text import fold

_asking = attrgetter("suite", "item", "shots", "repeat")


def with_consistency(rows: Sequence[Row]) -> list[Row]:
    """For one model's rows. Giving no answer twice is not giving the same answer."""
    clean = {_asking(row): row for row in rows if row.measure == UNKEYED}
    return [_against(row, clean[_asking(row)]) if row.measure == CONSISTENT else row for row in rows]


def _against(row: Row, clean: Row) -> Row:
    if row.score is None:
        return row
    if clean.score is None:
        return replace(row, status=Status.ERROR, score=None, error=f"The clean reply is missing. {clean.error}")
    same = row.answer is not None and clean.answer is not None and fold(row.answer) == fold(clean.answer)
    return replace(row, score=float(same), tags={**(row.tags or {}), CLEAN_ANSWER: clean.answer or f"({clean.status})"})
