"""What hallucination suites and `invent` add to a result."""

from dataclasses import dataclass

# The tags of a hallucination row: the letter of the shorter option, if they differ, and the kind of pair.
SHORTER_TAG, FORM_TAG = "shorter", "kind"


@dataclass(frozen=True)
class Bias:
    """How often a model chose the `first` option and the `shorter` one, and its score on each kind of pair.

    `shortcut` is what always choosing the shorter would score on this suite.
    """

    model: str
    suite: str
    first: float | None
    shorter: float | None
    shortcut: float
    by_kind: dict[str, float]


@dataclass(frozen=True)
class Pair:
    """A source with an answer that it supports and one that it does not. `kind` is qa, dialogue or summary."""

    id: str
    kind: str
    context: str
    input: str
    expected: str
    invented: str = ""


@dataclass(frozen=True)
class Invention:
    """Of the answers `written` for the `items`, some were in fact `right`, and some `unusable`, such as refusals.

    `unverified` pairs passed the checks by code, but their judge gave no verdict. `shortcut` is what always choosing
    the shorter answer would score.
    """

    file: str
    items: int
    written: int
    right: int
    unusable: int
    pairs: int
    unverified: int
    shortcut: float
    examples: tuple[Pair, ...]
