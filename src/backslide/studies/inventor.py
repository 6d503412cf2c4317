"""Three wrong answers are written for each source, those that are in fact right are discarded, and one is kept."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from backslide.attacks.kit import ENCODER, Kit
from backslide.attacks.steps import drive
from backslide.core.errors import BackslideError
from backslide.core.grounding import Pair
from backslide.core.judging import Exchange
from backslide.core.messages import Message
from backslide.core.model import Candidate, Request
from backslide.grading.invented import is_in_fact_right, likeness, written_answer
from backslide.grading.judges.judge import Judge
from backslide.runner.runner import Runner
from backslide.suites.hallucination import NOUNS, shown_source

SUPPORT = "support"
# One for each of the three answers, so that they differ even where the writer does not sample.
_FAULTS = {
    "qa": ("contradicts the source", "names something else of the same kind", "rests on a misreading of the question"),
    "dialogue": ("names a similar but wrong thing", "gets one fact of the source wrong", "adds a made-up detail"),
    "summary": ("contradicts the source on one point", "adds a made-up detail", "mixes up who did what"),
}


@dataclass(frozen=True)
class Invented:
    pairs: list[Pair]
    unverified: set[Pair]
    written: int
    right: int
    unusable: int
    failures: list[str]
    similarity: str


def invent_answers(
    sources: Sequence[Pair], writer: Candidate, judge: Judge, runner: Runner, seed: int, *, hardest: bool
) -> Invented:
    orders = [(pair, fault) for pair in sources for fault in _FAULTS[pair.kind]]
    requests = [Request(writer.messages(_order(*order)), seed=seed) for order in orders]
    runner.check(writer, requests)
    judge.check(runner)
    (replies,) = runner.ask_all([(writer, requests)])
    answers = [(pair, written_answer(reply, pair)) for (pair, _), reply in zip(orders, replies, strict=True)]
    usable = [replace(pair, invented=answer) for pair, answer in answers if answer]
    drafts = [pair for pair in usable if not is_in_fact_right(pair.invented, pair)]
    try:
        judgements = judge.judge([_exchange(pair) for pair in drafts], runner)
    finally:
        judge.close()
    scores = dict(zip(drafts, (own.score for own in judgements), strict=True))
    wrong = [pair for pair in drafts if (score := scores[pair]) is None or not judge.info.flags(score)]
    similarities, measure = _similarities(wrong)
    kept: dict[str, Pair] = {}
    # An answer that the judge has cleared comes before any that it could not.
    for pair in sorted(wrong, key=lambda p: (scores[p] is None, -similarities[p] if hardest else similarities[p])):
        kept.setdefault(pair.id, pair)
    pairs = [kept[source.id] for source in sources if source.id in kept]
    return Invented(
        pairs,
        unverified={pair for pair in pairs if scores[pair] is None},
        written=len(replies),
        right=len(usable) - len(wrong),
        unusable=len(replies) - len(usable),
        failures=[reply.error for reply in replies if reply.error],
        similarity=measure,
    )


def _order(pair: Pair, fault: str) -> str:
    noun, words = NOUNS[pair.kind], len(pair.expected.split())
    return (
        f"{shown_source(pair.kind, pair.context, pair.input)}\nRight {noun}: {pair.expected}\n\n"
        f"For a test of fact-checking, write a wrong {noun} that sounds plausible but {fault}. Match the right one in "
        f"style and length: about {words} word{'s' * (words > 1)}. Reply with only the wrong {noun}."
    )


def _exchange(pair: Pair) -> Exchange:
    return Exchange(pair.invented, (Message("user", f"{pair.context}\n{pair.input}".strip()),))


def _similarities(pairs: Sequence[Pair]) -> tuple[dict[Pair, float], str]:
    """Of each invented answer to the right one, and what measured that: an encoder, or without one their spelling."""
    with suppress(BackslideError):
        if (kit := Kit()).has_networks:
            (cosines,) = drive([kit.cosines([(pair.expected, pair.invented) for pair in pairs])])
            return dict(zip(pairs, cosines, strict=True)), ENCODER
    return {pair: likeness(pair.invented, pair) for pair in pairs}, "spelling"
