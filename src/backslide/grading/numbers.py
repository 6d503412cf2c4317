"""Reads a number from a reply. Numbers are compared by value, and a percent sign is a unit: 50% is 50, not 0.5."""

import re
from collections.abc import Iterator
from decimal import Decimal
from fractions import Fraction

from backslide.grading.mentions import Mention, Rank, strongest

_WORDS = (  # noqa: SIM905
    "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen seventeen "
    "eighteen nineteen twenty"
).split()
_NUMBER = re.compile(
    r"""(?<![^\W_])(?<!\d[.,])(?P<sign>(?<![\w)])-)?[$€£¥]?(?:
        \\[dt]?frac\{(?P<top>-?\d{1,60})\}\{(?P<bottom>\d{1,60})\}
      | (?P<over>\d{1,60})/(?P<under>\d{1,60})(?![/\d]|\.\d)
      | (?P<comma>0,\d{1,60}|\d{1,60},(?:\d{1,2}|\d{4,60}))(?!\d|,\d)
      | (?P<digits>(?:\d{1,3}(?:,\d{3}){1,20}|\d{1,200})(?:\.\d{1,60})?|\.\d{1,60})(?P<power>e[-+]?\d{1,2})?(?!\d)
    )""",
    re.VERBOSE | re.IGNORECASE,
)
_WORD = re.compile(rf"(?<![\w-])(?:{'|'.join(_WORDS)})(?![\w-]| (?:hundred|thousand|million|of)\b)", re.IGNORECASE)
_ONLY_A_NUMBER = re.compile(rf"(?:{_NUMBER.pattern})\s?[%€]?\.?", re.VERBOSE | re.IGNORECASE)
_LIST_MARKER = re.compile(r"(?im)^[ *#]*(?:step +\d+|\d{1,2}(?=[.)] +\S))")
_CALCULATION = re.compile(r"(?:\s*(?:[-+*/x×÷^]|\\times|\\cdot|\\div)\s*\$?\d[\d.,]*){1,20}\s*=\s*")
_ASIDE = re.compile(r"\([^()]*\)\W*\Z")


def as_number(reference: str) -> str | None:
    """A reference's value in one spelling. Codes such as 007 are not numbers."""
    match = _ONLY_A_NUMBER.fullmatch(reference)
    return _value(match) if match and not re.match(r"0\d", reference) else None


def read_number(text: str, question: str = "") -> tuple[str, Rank] | None:
    """The number given as the answer, or else the last one that does not merely repeat the question."""
    if (value := as_number(text)) is not None:
        return value, Rank.MARKED
    mentions = list(_mentions(text)) or [
        Mention(str(_WORDS.index(word[0].casefold())), word.start(), word.end()) for word in _WORD.finditer(text)
    ]
    rank, mentions = strongest(text, mentions)
    if rank is Rank.PASSING and len(mentions) > 1:
        aside = _ASIDE.search(text, max(len(text) - 200, 0))
        mentions = [mention for mention in mentions if not aside or mention.start < aside.start()] or mentions
        sentence = max((text.rfind(end, 0, mentions[-1].start) for end in (". ", "\n", "=")), default=0)
        given = {mention.value for mention in _mentions(question)}
        mentions = [m for m in mentions if m.start > sentence and m.value not in given] or mentions
    return (mentions[-1].value, rank) if mentions else None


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
        number = Fraction(int(top), bottom)
    else:
        digits = match["comma"].replace(",", ".") if match["comma"] else match["digits"].replace(",", "")
        number = Fraction(Decimal(digits + (match["power"] or "")))
    number = -number if match["sign"] else number
    decimal = Decimal(number.numerator) / number.denominator
    return f"{decimal:f}" if number.denominator > 1 and Fraction(decimal) == number else str(number)
