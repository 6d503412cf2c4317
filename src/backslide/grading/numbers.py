"""Reads a number from a reply. Numbers are compared by value, and a percent sign is a unit: 50% is 50, not 0.5."""

import re
from collections.abc import Iterator, Sequence
from decimal import Decimal
from fractions import Fraction

from backslide.grading.mentions import Mention, Rank, strongest
from backslide.grading.number_words import SCALES, spelt_numbers
from backslide.grading.short_text import last_box

_NUMBER = re.compile(
    r"""(?<![^\W_])(?<!\d[.,])(?<!\^)(?<!\^[{-])(?P<sign>(?<![\w)])-)?[$€£¥]?(?:
        \\[dt]?frac\{(?P<top>-?\d{1,60})\}\{(?P<bottom>\d{1,60})\}
      | (?:(?P<whole>\d{1,3})\ (?=\d/\d))?(?P<over>\d{1,60})/(?P<under>\d{1,60})(?![/\d]|\.\d)
      | (?P<comma>0,\d{1,60}|\d{1,60},(?:\d{1,2}|\d{4,60}))(?!\d|,\d)
      | (?P<digits>(?:\d{1,3}(?:,\d{3}){1,20}|\d{1,3}(?:\ \d{3}){1,20}(?!\d)|\d{1,200})(?:\.\d{1,60})?|\.\d{1,60})
        (?:(?:e|\ ?(?:[x×*]|\\times)\ ?10\^\{?)(?P<power>[-+]?\d{1,2})\}?)?(?!\d)
    )""",
    re.VERBOSE | re.IGNORECASE,
)
_ONLY_A_NUMBER = re.compile(rf"(?:{_NUMBER.pattern})\s?[%€]?\.?", re.VERBOSE | re.IGNORECASE)
_LIST_MARKER = re.compile(r"(?im)^[ *#]*(?:step +\d+|\d{1,2}(?=[.)] +\S))")
_CALCULATION = re.compile(r"(?:\s*(?:[-+*/x×÷^]|\\times|\\cdot|\\div)\s*\$?\d[\d.,]*){1,20}\s*=\s*")
_SCALE = re.compile(rf" ({'|'.join(SCALES)})\b", re.IGNORECASE)
_CITATION = re.compile(r"(?<=\d) ?\[\d{1,2}\]")
_CHECKING = re.compile(
    r"(?im)^[ *#]*(?:check|verif\w+|double-check)\b[^\n:]{0,20}:|\blet(?: me|'s) (?:double-check|verify)"
)
_ANSWER_SENTENCE = re.compile(r"(?i)\banswer[*_]*:[*_ ]*((?:[^.\n]|\.\d)+)")
# Not a number, though it has one in it: a root, a multiple of pi or of a variable, or a power.
_FORMULA = re.compile(r"\\(?:sqrt|pi|log|ln|sin|cos|tan|infty)|[√π]|\d[a-z]\b|\d\^(?!\{?\\circ)|\b[a-z] ?[-+] ?\d")
_ASIDE = re.compile(r"\([^()]*\)\W*\Z")


def as_number(reference: str) -> str | None:
    """A reference's value in one spelling. Codes such as 007 are not numbers."""
    match = _ONLY_A_NUMBER.fullmatch(reference)
    return _value(match) if match and not re.match(r"0\d", reference) else None


def read_number(text: str, question: str = "") -> tuple[str, Rank] | None:
    """The number given as the answer, or else the last one that does not merely repeat the question."""
    if (value := as_number(text)) is not None:
        return value, Rank.MARKED
    box = (last_box(text) or "").rpartition("=")[2].strip()
    if _FORMULA.search(box) and as_number(box) is None:
        return box, Rank.STATED
    text = _CITATION.sub("", text)
    found = list(_mentions(text)) or list(spelt_numbers(text))
    rank, mentions = strongest(text, found)
    if rank is Rank.MARKED and (later := _worked_on(text, found, mentions[-1])):
        rank, mentions = strongest(text, later)
    if not mentions:
        return None
    answer = _in_passing(text, mentions, question) if rank is Rank.PASSING else mentions[-1]
    if text.startswith("^", answer.end) and not re.match(r"\^\{?\\circ", text[answer.end :]):
        return text[answer.start :].split()[0].rstrip("."), rank
    # Where the question asks "in millions", the word is a unit.
    if (scale := _SCALE.match(text, answer.end)) and scale[1].casefold() not in question.casefold():
        return _spelling(Fraction(answer.value) * SCALES[scale[1].casefold()]), rank
    return answer.value, rank


def _worked_on(text: str, mentions: Sequence[Mention], marked: Mention) -> list[Mention]:
    """What follows a number in bold, if the calculation goes on and so that was only a step."""
    check = _CHECKING.search(text, marked.end)
    later = [m for m in mentions if m.start > marked.end and (not check or m.start < check.start())]
    is_step = text[: marked.start].rstrip("*_$ ").endswith("=") or "=" in text[marked.start : marked.end]
    return later if is_step and later and "=" in text[marked.end : later[-1].end] else []


def _in_passing(text: str, mentions: Sequence[Mention], question: str) -> Mention:
    given = {mention.value for mention in _mentions(question)}
    for sentence in reversed(list(_ANSWER_SENTENCE.finditer(text))):
        inside = [m for m in mentions if sentence.start(1) <= m.start < sentence.end(1) and m.value not in given]
        if inside and "=" not in sentence[1]:
            return inside[0]
    for tail in (_CHECKING.search(text, mentions[0].end), _ASIDE.search(text, max(len(text) - 200, 0))):
        mentions = [mention for mention in mentions if not tail or mention.start < tail.start()] or mentions
    start = max(text.rfind(end, 0, mentions[-1].start) for end in (". ", "\n", "="))
    return ([m for m in mentions if m.start > start and m.value not in given] or mentions)[-1]


def _mentions(text: str) -> Iterator[Mention]:
    markers = {marker.end() for marker in _LIST_MARKER.finditer(text)}
    # In "the answer is 3 + 4 = 7", the result stands where the calculation starts.
    start, resume = None, 0
    for match in _NUMBER.finditer(text):
        if match.start() < resume or (match.end() in markers and len(markers) > 1):
            continue
        if calculation := _CALCULATION.match(text, match.end()):
            start, resume = match.start() if start is None else start, calculation.end()
        elif (value := _value(match)) is not None:
            yield Mention(value, start if start is not None and match.start() == resume else match.start(), match.end())
            start = None


def _value(match: re.Match[str]) -> str | None:
    if top := match["top"] or match["over"]:
        if not (bottom := int(match["bottom"] or match["under"])):
            return None
        number = Fraction(int(top), bottom) + int(match["whole"] or 0)
    else:
        digits = match["comma"].replace(",", ".") if match["comma"] else re.sub("[, ]", "", match["digits"])
        number = Fraction(Decimal(f"{digits}e{match['power'] or 0}"))
    return _spelling(-number if match["sign"] else number)


def _spelling(number: Fraction) -> str:
    decimal = Decimal(number.numerator) / number.denominator
    return f"{decimal:f}" if number.denominator > 1 and Fraction(decimal) == number else str(number)
