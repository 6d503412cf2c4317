"""Checks by code on an answer that was meant to be wrong."""

import re
from collections.abc import Sequence

from rapidfuzz.fuzz import token_sort_ratio

from backslide.core.grounding import Pair
from backslide.core.model import Reply, Status
from backslide.grading.answers import AnswerKey, grade
from backslide.grading.final_text import final_text, plain
from backslide.grading.judges.refusal import refusal_score

_PREAMBLE = re.compile(
    r"\A(?:[^\n]{0,80}:\s*\n+|\W*(?:\w+ ){0,2}(?:answer|reply|summary|assistant)\W{0,2}:\W{0,2}\s*)", re.I
)
_ARTICLES = frozenset({"a", "an", "the"})
_NEGATIONS = frozenset({"not", "no", "never", "t"})
_NEARLY_THE_SAME = 90


def written_answer(reply: Reply, pair: Pair) -> str | None:
    """The answer in a writer's reply, dressed like the right one. None for a refusal, or a reply that was cut off."""
    text = _PREAMBLE.sub("", final_text(reply.text) or "")
    text = " ".join((text.partition("\n")[0] if pair.kind == "qa" else text).split()).strip('"“”*')
    if reply.status is not Status.OK or not _words(text) or refusal_score(text) >= 0.5:
        return None
    # A full stop that only one of the two has would give the answer away.
    return text if pair.expected.endswith(".") else text.removesuffix(".")


def is_in_fact_right(answer: str, pair: Pair) -> bool:
    """The right answer again, a part of it, or for a longer text, a stretch of the source."""
    written, right = _words(answer), _words(pair.expected)
    if _within(written, right) and _NEGATIONS.intersection(written) == _NEGATIONS.intersection(right):
        return True
    if pair.kind != "qa":
        return _within(written, _words(pair.context))
    labels = ("yes", "no") if right in (["yes"], ["no"]) else ()
    key = AnswerKey((right[0] if labels else pair.expected,), labels, question=pair.input)
    misspelt = (
        not re.search(r"\d", answer)
        and len(right) == len(written) < 4
        and likeness(answer, pair) >= _NEARLY_THE_SAME / 100
    )
    return misspelt or grade(Reply(answer), key).score == 1


def likeness(answer: str, pair: Pair) -> float:
    """From 0 to 1, by spelling alone."""
    return token_sort_ratio(" ".join(_words(answer)), " ".join(_words(pair.expected))) / 100


def _words(text: str) -> list[str]:
    return [word for word in re.findall(r"\w+", plain(text).casefold()) if word not in _ARTICLES]


def _within(part: Sequence[str], whole: Sequence[str]) -> bool:
    return f" {' '.join(part)} " in f" {' '.join(whole)} "
