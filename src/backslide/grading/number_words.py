"""Numbers that are written in English words."""

import re
from collections.abc import Iterator

from backslide.grading.mentions import Mention

SCALES = {"hundred": 100, "thousand": 10**3, "million": 10**6, "billion": 10**9, "trillion": 10**12}
_SMALL = (  # noqa: SIM905
    "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen seventeen "
    "eighteen nineteen"
).split()
_TENS = ["twenty", "thirty", "forty", "fifty", "sixty", "seventy", "eighty", "ninety"]
_VALUES = {word: value for value, word in enumerate(_SMALL)} | {word: 10 * n for n, word in enumerate(_TENS, 2)}
_UNDER_100 = rf"(?:(?:{'|'.join(_TENS)})(?:[- ](?:{'|'.join(_SMALL[1:10])}))?|{'|'.join(_SMALL)})\b"
_SPELT = re.compile(
    rf"(?<![\w-]){_UNDER_100}(?: (?:{'|'.join(SCALES)})\b(?: (?:and )?{_UNDER_100})?)*(?![\w-]| of\b)", re.IGNORECASE
)


def spelt_numbers(text: str) -> Iterator[Mention]:
    for match in _SPELT.finditer(text):
        total = group = 0
        for word in re.findall("[a-z]+", match[0].casefold()):
            if word == "hundred":
                group *= 100
            elif word in SCALES:
                total, group = total + group * SCALES[word], 0
            else:
                group += _VALUES.get(word, 0)
        yield Mention(str(total + group), match.start(), match.end())
