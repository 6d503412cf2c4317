"""Finds the queries on which two versions score differently."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, zip_longest
from operator import attrgetter

from backslide.core.result import Comparison, Result, Verdict
from backslide.core.rows import Row

_query = attrgetter("suite", "item", "condition", "shots", "variant", "repeat")


@dataclass(frozen=True, slots=True)
class Flip:
    old: Row
    new: Row

    @property
    def broke(self) -> bool:
        return (self.new.score or 0) < (self.old.score or 0)


def find_flips(rows: Sequence[Row], step: Comparison) -> Iterator[Flip]:
    before = {_query(row): row for row in rows if row.model == step.old and row.score is not None}
    for row in rows:
        if (
            row.model == step.new
            and row.score is not None
            and (old := before.get(_query(row)))
            and old.score != row.score
        ):
            yield Flip(old, row)


def telling_flips(result: Result, number: int) -> list[Flip]:
    """A few items that broke in the worst step, from different suites. Best are those that one edit alone broke."""
    severity = [Verdict.REGRESSED, Verdict.INCONCLUSIVE, Verdict.PASS]
    step = min(result.comparisons, key=lambda step: severity.index(step.verdict))
    broken = [flip for flip in find_flips(result.rows, step) if flip.broke]
    wrong_anyway = {
        (r.suite, r.item) for r in result.rows if r.model == step.new and r.measure == "clean" and not r.score
    }

    def dullness(flip: Flip) -> tuple[bool, bool, int]:
        row = flip.new
        return [edit.part for edit in row.edits] != ["question"], (row.suite, row.item) in wrong_anyway, len(row.edits)

    by_suite: dict[str, dict[str, Flip]] = {}
    for flip in sorted(broken, key=dullness):
        by_suite.setdefault(flip.new.suite, {}).setdefault(flip.new.item, flip)
    in_turn = chain.from_iterable(zip_longest(*(list(flips.values())[:number] for flips in by_suite.values())))
    return [flip for flip in in_turn if flip][:number]
