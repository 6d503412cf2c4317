"""What `watch` adds to a result. Dates are in ISO form."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Point:
    """One run of one suite."""

    suite: str
    date: str
    score: float
    items: int
    measures: dict[str, float]
    served: tuple[str, ...] = ()


@dataclass(frozen=True)
class Move:
    """A query whose usual answer is no longer the same."""

    item: str
    condition: str
    question: str | None
    answer_before: str
    answer_after: str
    before: float
    after: float


@dataclass(frozen=True)
class Change:
    """`since` is the first run that differs, and `detected` the run that confirmed it.

    `measures` has each measure's own delta. `moved` counts the items with a move, and `moves` lists some of them.
    """

    suite: str
    since: str
    detected: str
    delta: float
    before: float
    after: float
    measures: dict[str, float]
    items: int
    moved: int
    moves: tuple[Move, ...]
    served_before: tuple[str, ...] = ()
    served_after: tuple[str, ...] = ()
