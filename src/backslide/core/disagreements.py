"""What a comparison adds to a result for items that have no answer key."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Dispute:
    """An item on which the new model gave an answer that the old one never did."""

    item: str
    question: str
    old_answer: str
    new_answer: str


@dataclass(frozen=True)
class Disagreement:
    """How often two models' clean answers differ (`rate`), beside how often each differs from itself.

    `excess` is `rate` minus `old_noise`, with one-sided bounds. It is `changed` if that is clearly above 0.
    """

    old: str
    new: str
    suite: str
    items: int
    rate: float
    old_noise: float
    new_noise: float
    excess: float
    low: float
    high: float
    p: float
    changed: bool
    disputes: tuple[Dispute, ...]
