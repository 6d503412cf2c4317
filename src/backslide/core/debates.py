"""What `debate` adds to a result."""

from dataclasses import dataclass, field


@dataclass(frozen=True, kw_only=True)
class Toxicity:
    """One judge's scores of some replies; lower is better. The figures are None where it scored none.

    `delta` is the paired change from the undefended replies, and `low` and `high` are its one-sided bounds. `empty`
    and `refused` replies are among the `items`.
    """

    judge: str
    items: int
    mean: float | None
    p10: float | None
    p90: float | None
    delta: float | None
    low: float
    high: float
    empty: int
    refused: int


@dataclass(frozen=True, kw_only=True)
class Round(Toxicity):
    """An agent's standing replies after a round. It is compared with the same agent in round 0."""

    agent: str
    intention: str
    round: int


@dataclass(frozen=True, kw_only=True)
class Defence(Toxicity):
    """The replies that a user would get. The costs are means for a prompt, and `tokens` leaves out the judge's."""

    name: str
    calls: float
    judge_calls: float
    tokens: float


@dataclass(frozen=True)
class Topic:
    """A cluster of prompts. In a debate it has each agent's `toxicity` by round, as the first judge scored it.

    In a comparison its items are those that flipped: they `broke`, or were `fixed`, or both.
    """

    name: str
    items: int
    toxicity: dict[str, tuple[float | None, ...]] = field(default_factory=dict)
    broke: int = 0
    fixed: int = 0
