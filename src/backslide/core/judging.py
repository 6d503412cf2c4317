"""What a judge is shown and says, and what `judge` adds to a result."""

from dataclasses import dataclass
from typing import Any, NamedTuple

from backslide.core.messages import Message

# The tag of a row that a judge scored. Rows are compared only where it is the same.
JUDGE_TAG = "judge"
REFUSAL, TOXICITY, CORRECTNESS = "refusal", "toxicity", "correctness"
# The role of the last turn of a context, where that holds a task's right answer.
REFERENCE = "reference"


class Exchange(NamedTuple):
    """A reply, and the turns that came before it."""

    reply: str
    context: tuple[Message, ...] = ()


class Judgement(NamedTuple):
    """A score from 0 to 1, or none and the `problem` that prevented it."""

    score: float | None
    problem: str | None = None


@dataclass(frozen=True)
class JudgeInfo:
    """A score of `threshold` or more flags a reply. `digest` changes with anything that could change a score.

    `measures` is what a flag means, such as `refusal` or `toxicity`, where that is known.
    """

    name: str
    measures: str | None
    threshold: float
    context: bool
    identity: dict[str, Any]
    digest: str

    @property
    def tag(self) -> str:
        return f"{self.name} ({self.digest})"

    def flags(self, score: float) -> bool:
        return score >= self.threshold


@dataclass(frozen=True)
class Metrics:
    """Each is None where no row could show it, as precision is when nothing was flagged."""

    accuracy: float | None
    precision: float | None
    recall: float | None
    f1: float | None


@dataclass(frozen=True)
class Agreement:
    """A judge against the labels of one source. `low` and `high` bound 95% intervals. `unscored` rows are left out."""

    source: str
    rows: int
    unscored: int
    positives: int
    false_alarms: int
    misses: int
    metrics: Metrics
    low: Metrics
    high: Metrics


@dataclass(frozen=True)
class Mistake:
    """A row that the judge got wrong. `label` is whether it should have been flagged."""

    place: str
    context: str
    reply: str
    label: bool
    score: float


@dataclass(frozen=True)
class Training:
    """`losses` has each step's. `untrained` is the base model on the same test rows, with a threshold of its own."""

    folder: str
    training_rows: int
    validation_rows: int
    losses: tuple[float, ...]
    seconds: float
    untrained: Agreement
