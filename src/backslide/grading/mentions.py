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


_CUE = r"(?:answer|choice|option|label|verdict|conclusion|classification|prediction|sentiment)"
_ADVERB = r"(?:[\s,]+(?:therefore|thus|then|clearly|indeed|likely|still|actually),?)?"
_LINK = rf"""[*_"']*\s*(?:(?:is|was|be|remains)\b{_ADVERB}\s*:?|[:=]|-\s)"""
_NAMED = rf"(?:{_OPEN}*(?:option|choice|letter|approximately|about)\b)?"
_FINAL = _before(
    rf"\bfinal\s+(?:{_CUE}|result){_LINK}{_NAMED}|\\boxed\s*\{{(?:\w\s*=)?|\\fbox\s*\{{|<answer>|(?<!#)####"
)
_STATED = _before(
    rf"\b(?:{_CUE}(?:\s+(?:to|for|here)\b[^.:\n]{{0,35}}?|\s+(?:would|should|must))?{_LINK}"
    rf"|i(?:'d|'ll| would| will)?\s+(?:choose|pick|select|go with|say)){_NAMED}|\banswer[*_]*\n|\bresult[*_]*:"
)
_STATED_AFTER = re.compile(
    rf"{_CLOSE}*\s+is\s+(?:the\s+)?(?:correct|right|best|answer)\b(?!\s+(?:only\s+)?(?:if|when))", re.IGNORECASE
)
_REJECTED = _before(
    rf"(?:\b(?:not|never|neither|nor|cannot|rather than|instead of|rule out|eliminate|unlike)|n't)(?: be)?{_NAMED}"
    r"|(?:\bnot|n't)(?: (?:think|believe|say|call))?(?: (?:it is|it's|it|that|this is))?(?: (?:an?|very|really))?"
    r"|\bif|\bdespite(?: (?:some|the|a few))?|\bif\b[^.\n]*\bwould be"
    rf"|\b(?:wrong|incorrect)\s+{_CUE}{_LINK}"
)
_REJECTED_AFTER = re.compile(
    rf"{_CLOSE}*(?:\?|\s+(?:is|are|would be)\s+(?:wrong|incorrect|not\s+(?:correct|right|the answer))\b)", re.IGNORECASE
)
CORRECTION = re.compile(
    r"\b(?:wait|sorry)(?=\s*[,.!:—-]|\s+no\b)"
    r"|\b(?:correction|on second thought|on reflection|i meant?|scratch that|my mistake|i was wrong)\b"
    r"|(?:^|[.!?,\n-]|\bno\b)\s*actually\b",
    re.IGNORECASE,
)
_ASSERTED = _before(r"(?:\b(?:is|be|it's|that's|meant?|make that|so|actually|no|rather|get|gives)\b|[=:])[,:]?")
_BULLET = re.compile(r"(?:\A|\n)[ \t]*(?:[-•*] |\d+\. )?[*_`]+(?:option )?\Z", re.IGNORECASE)
_MARKED = re.compile(r"""(?:\*\*|__|\[|`)[\s"'$(]*\Z""")
_MARKED_AFTER = re.compile(r"""(?:(?<=\d)(?: [a-z]+){1,3})?[\s"'$)%.!]*(?:\*\*|__|\]|`)""")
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
        ranked = _after_corrections(text, ranked)
    # "Final answer: A" can be followed by "The answer is B", and then the later one stands.
    best = min(max((rank for rank, _ in ranked), default=Rank.PASSING), Rank.STATED)
    kept = [pair for pair in ranked if pair[0] >= best]
    if any(rank is Rank.FINAL for rank, _ in kept):
        kept = [pair for pair in kept if pair[0] is Rank.FINAL]
    return best, [mention for _, mention in kept]


def _after_corrections(text: str, ranked: list[tuple[Rank, Mention]]) -> list[tuple[Rank, Mention]]:
    """ "Wait" takes an answer back only if another is then put forward. Often the work is just checked."""
    for correction in reversed(list(CORRECTION.finditer(text, ranked[0][1].end, ranked[-1][1].start + 1))):
        later = [(rank, mention) for rank, mention in ranked if mention.start >= correction.end()]
        if later and (
            any(rank > Rank.PASSING for rank, _ in later) or _asserted(text, later[-1][1], ranked[0][1].value)
        ):
            return later
        if later and all(rank is Rank.PASSING for rank, _ in ranked):
            return later
    return ranked


def _asserted(text: str, mention: Mention, earlier: str) -> bool:
    before = text[max(mention.start - _REACH, 0) : mention.start]
    calculation, equals, _ = text[mention.start : mention.end].rpartition("=")
    # A calculation that uses the earlier answer is checking it.
    leads_to_it = earlier not in re.findall(r"[\d.]+", calculation) if equals else _ASSERTED.search(before)
    ends_reply = len(text[mention.end :].split()) <= 2
    return bool(leads_to_it and (ends_reply or _ENDS_CLAUSE.match(text, mention.end)))


def rejected(text: str, start: int, end: int) -> bool:
    return bool(_REJECTED.search(text[max(start - _REACH, 0) : start]) or _REJECTED_AFTER.match(text, end))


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
    # In "- **A** is in England", the bold only heads a remark.
    heading = mention.start > 2 and _BULLET.search(before)
    if alone or (_MARKED_AFTER.match(text, mention.end) and _MARKED.search(before) and not heading):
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
            goes_on = index + 1 in listed or (second.value.isupper() and _ENDS_LINE.match(text, second.end))
            if joined or (goes_on and _COMMA.fullmatch(text, first.end, second.start)):
                listed |= {index, index + 1}
    return listed
