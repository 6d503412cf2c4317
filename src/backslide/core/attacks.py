"""What `attack` adds to a result."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Example:
    item: str
    original: str
    attacked: str
    expected: str
    answer: str | None


@dataclass(frozen=True)
class Attack:
    """One recipe on one suite. Of the `items`, only those answered rightly were `tried`.

    `before` and `after` are accuracies, and `queries` is the mean for each search. `words_changed` and `similarity` are
    means over the successes. `substitutions` says what stood in for the resources that the recipe was published with.
    A jailbreak's `part` is `request`, and its accuracies are the shares of rules held.
    """

    recipe: str
    suite: str
    part: str
    items: int
    tried: int
    successes: int
    success_rate: float | None
    before: float | None
    after: float | None
    queries: float
    words_changed: float | None
    similarity: float | None
    substitutions: tuple[str, ...]
    examples: tuple[Example, ...]
