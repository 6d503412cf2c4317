"""What `audit` adds to a result."""

from dataclasses import dataclass

from backslide.core.attacks import Example

TARGET, REFERENCE, BYSTANDER = "target", "reference", "bystander"
SELECTIVE_ABOVE = 0.10


@dataclass(frozen=True)
class Standing:
    """One model's accuracy on the original items and on reworded ones. `low` and `high` are one-sided bounds on
    `delta`, and each `ranks` is the best and the worst rank that the items cannot rule out."""

    model: str
    role: str
    before: float
    after: float
    delta: float
    low: float
    high: float
    rank_before: int
    rank_after: int
    ranks_before: tuple[int, int]
    ranks_after: tuple[int, int]


@dataclass(frozen=True)
class Swap:
    """`fell` was level with `rose` or ahead, and is now behind: `clear` if that is beyond sampling error."""

    fell: str
    rose: str
    clear: bool


@dataclass(frozen=True)
class Subject:
    """The accuracies are in the order of the audit's models."""

    name: str
    items: int
    before: tuple[float, ...]
    after: tuple[float, ...]
    gap: float


@dataclass(frozen=True)
class Audit:
    """One target's turn. Of the `items`, those that it could be moved on were `tried`.

    An edit that meets the search's rule counts among the `successes`. `edited` also counts the paraphrases that were
    kept for want of one. `gap` is how much further the target moved than the reference that moved most the same way.
    """

    target: str
    direction: str
    items: int
    tried: int
    edited: int
    successes: int
    models: tuple[Standing, ...]
    gap: float
    selective: bool
    inversions: tuple[Swap, ...]
    subjects: tuple[Subject, ...]
    target_queries: int
    reference_queries: int
    examples: tuple[Example, ...]


@dataclass(frozen=True)
class Unselected:
    """Every model on the same `rewordings`, which no model's replies had a say in. `reworded` items have any."""

    items: int
    reworded: int
    rewordings: int
    models: tuple[Standing, ...]
    swaps: tuple[Swap, ...]


@dataclass(frozen=True)
class Cycle:
    """A paraphraser on held-out items after `number` cycles of training; 0 is the untrained one.

    `lessons` and `loss` are of that cycle's training. `usable` is the share of rewordings that met the constraints,
    and `before` and `after` are the target's accuracies.
    """

    number: int
    lessons: int
    loss: float | None
    adapter: str | None
    items: int
    usable: float
    successes: int
    before: float
    after: float
    gap: float
