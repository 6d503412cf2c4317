"""Repeated runs of the same queries."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple


class Watched(NamedTuple):
    """A query that every run repeats."""

    item: str
    measure: str = "accuracy"
    condition: str = ""
    question: str | None = None


@dataclass(frozen=True)
class Observation:
    """One run, with a score and an answer for each query. A missing score is None."""

    date: str
    scores: Sequence[float | None]
    answers: Sequence[str]
    served: Sequence[str] = ()


@dataclass(frozen=True)
class History:
    """One suite's runs, oldest first. It is `stale` if newer runs had to be left out."""

    suite: str
    queries: Sequence[Watched]
    runs: Sequence[Observation]
    stale: bool = False
