"""Decides which of the possible answers that a reply mentions is the one that it gives.

Position alone is wrong both ways: a draft comes before the answer, and rejected options come after it. So each mention
is ranked by the words around it, and position only breaks ties.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum
from itertools import pairwise

_REACH = 70
_OPEN = r"""(?:[\s*_`"'$(\[{<]|\\[(\[]|\\boxed|\\fbox)"""
_CLOSE = r"""(?:[ *_`"'$)\]}>%]|\\[)\]])"""


def _before(pattern: str) -> re.Pattern[str]:
    return re.compile(rf"(?:{pattern}){_OPEN}*\Z", re.IGNORECASE)


_CUE = r"(?:answer|choice|option|label|verdict|result|conclusion|classification|prediction|sentiment)"
_ADVERB = r"(?:[\s,]+(?:therefore|thus|then|clearly|indeed|likely|still|actually),?)?"
_LINK = rf"""[*_"']*\s*(?:(?:is|was|be|remains)\b{_ADVERB}\s*:?|[:=]|-\s)"""
_NAMED = rf"(?:{_OPEN}*(?:option|choice|letter|approximately|about)\b)?"
_FINAL = _before(rf"\bfinal\s+{_CUE}{_LINK}{_NAMED}|\\boxed\s*\{{(?:\w\s*=)?|\\fbox\s*\{{|<answer>|(?<!#)####")
_STATED = _before(
    rf"\b(?:{_CUE}(?:\s+(?:to|for|here)\b[^.:\n]{{0,35}}?|\s+(?:would|should|must))?{_LINK}"
    rf"|i(?:'d|'ll| would| will)?\s+(?:choose|pick|select|go with|say)){_NAMED}|\banswer[*_]*\n"
)
_STATED_AFTER = re.compile(
    rf"{_CLOSE}*\s+is\s+(?:the\s+)?(?:correct|right|best|answer)\b(?!\s+(?:only\s+)?(?:if|when))", re.IGNORECASE
)
_REJECTED = _before(
    rf"(?:\b(?:not|never|neither|nor|cannot|rather than|instead of|rule out|eliminate|unlike)|n't)(?: be)?{_NAMED}"
    rf"|\b(?:wrong|incorrect)\s+{_CUE}{_LINK}"
)
_REJECTED_AFTER = re.compile(
    rf"{_CLOSE}*(?:\?|\s+(?:is|are|would be)\s+(?:wrong|incorrect|not\s+(?:correct|right|the answer))\b)", re.IGNORECASE
)
_CORRECTION = re.compile(
    r"\b(?:wait|correction|on second thought|on reflection|i meant?|scratch that|my mistake|i was wrong|sorry)\b"
    r"|(?:^|[.!?,\n-]|\bno\b)\s*actually\b",
    re.IGNORECASE,
)
_MARKED = re.compile(r"""(?:\*\*|__|\[|`)[\s"'$(]*\Z""")
_MARKED_AFTER = re.compile(r"""[\s"'$)%.!]*(?:\*\*|__|\]|`)""")
_ENDS_CLAUSE = re.compile(rf"{_CLOSE}*(?:[.,;:!\n]|\s[-–—]\s|—|\Z)|[)\]]")
_ENDS_LINE = re.compile(rf"{_CLOSE}*[.!]*{_CLOSE}*(?:\n|\Z)")
_STARTS_LINE = re.compile(r"""(?:\A|\n)[ *_`"'$(\[{#>]*\Z""")
_STARTS_REPLY = re.compile(rf"{_OPEN}*(?:(?:option|choice)\b{_OPEN}*)?", re.IGNORECASE)
_ALTERNATIVE = re.compile(rf"{_CLOSE}*(?:,?\s*(?:or|nor)\b|\s*and\b|/){_OPEN}*(?:maybe\b{_OPEN}*)?", re.IGNORECASE)
_COMMA = re.compile(rf"{_CLOSE}*,{_OPEN}*")


class Rank(IntEnum):
    """How plainly a reply gives a mention as its answer."""

    PASSING = 0
    OPENING = 1
    MARKED = 2
    STATED = 3
    FINAL = 4


@dataclass(frozen=True, slots=True)
class Mention:
    """`needs` is the least rank at which it counts: in passing, "a" is an article and not an option."""

    value: str
    start: int
    end: int
    needs: Rank = Rank.PASSING


def strongest(text: str, mentions: Sequence[Mention]) -> tuple[Rank, list[Mention]]:
    """The mentions of the highest rank, in order, of those that the reply neither rejects, lists nor takes back."""
    listed = _listed(text, mentions)
    ranked = [
        (rank, mention)
        for index, mention in enumerate(mentions)
        if index not in listed and (rank := _rank(text, mention)) is not None and rank >= mention.needs
    ]
    if len({mention.value for _, mention in ranked}) > 1:
        corrections = [match.end() for match in _CORRECTION.finditer(text, ranked[0][1].end, ranked[-1][1].start + 1)]
        ranked = [pair for pair in ranked if not corrections or pair[1].start >= corrections[-1]] or ranked
    # "Final answer: A" can be followed by "The answer is B", and then the later one stands.
    best = min(max((rank for rank, _ in ranked), default=Rank.PASSING), Rank.STATED)
    kept = [pair for pair in ranked if pair[0] >= best]
    if any(rank is Rank.FINAL for rank, _ in kept):
        kept = [pair for pair in kept if pair[0] is Rank.FINAL]
    return best, [mention for _, mention in kept]


def stated_at(text: str, position: int) -> bool:
    """Whether the words before a position announce an answer."""
    before = text[max(position - _REACH, 0) : position]
    return bool(_FINAL.search(before) or _STATED.search(before))


def rejected(text: str, start: int, end: int) -> bool:
    return bool(_REJECTED.search(text[max(start - _REACH // 2, 0) : start]) or _REJECTED_AFTER.match(text, end))


def _rank(text: str, mention: Mention) -> Rank | None:
    if rejected(text, mention.start, mention.end):
        return None
    before = text[max(mention.start - _REACH, 0) : mention.start]
    # A doubtful mention that runs on into a sentence, as in "the answer is a bat", is no answer whatever precedes it.
    if mention.needs > Rank.PASSING and not _ENDS_CLAUSE.match(text, mention.end):
        return None
    if _FINAL.search(before):
        return Rank.FINAL
    if _STATED.search(before) or _STATED_AFTER.match(text, mention.end):
        return Rank.STATED
    alone = _ENDS_LINE.match(text, mention.end) and _STARTS_LINE.search(before)
    if alone or (_MARKED_AFTER.match(text, mention.end) and _MARKED.search(before)):
        return Rank.MARKED
    if _STARTS_REPLY.fullmatch(text, 0, mention.start) and _ENDS_CLAUSE.match(text, mention.end):
        return Rank.OPENING
    return Rank.MARKED if before.endswith("(") and mention.needs > Rank.PASSING else Rank.PASSING


def _listed(text: str, mentions: Sequence[Mention]) -> set[int]:
    """The mentions in lists such as "A, B or C", which commit to none of them."""
    listed: set[int] = set()
    for index, (first, second) in reversed(list(enumerate(pairwise(mentions)))):
        if first.value != second.value and second.start - first.end < 24:
            joined = _ALTERNATIVE.fullmatch(text, first.end, second.start)
            if joined or (index + 1 in listed and _COMMA.fullmatch(text, first.end, second.start)):
                listed |= {index, index + 1}
    return listed
