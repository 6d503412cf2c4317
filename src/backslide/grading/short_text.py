"""Reads a short free-text answer from a reply."""

import re
from collections.abc import Sequence

from backslide.core.text import shorten
from backslide.grading.mentions import Rank, rejected

_BOX = re.compile(r"\\(?:boxed|fbox)\s*\{((?:[^{}]|\{(?:[^{}]|\{[^{}]*\})*\})*)\}|<answer>([^<]*)</answer>")
_STATED = re.compile(r"""(?:\banswer[*_"']*\s*(?:is\b:?|:)|^####)[\s*_]*(\S.*)""", re.IGNORECASE | re.MULTILINE)
_WRAPPING = (
    ("**", "**"),
    ("$", "$"),
    (r"\(", r"\)"),
    (r"\[", r"\]"),
    ("[", "]"),
    ("(", ")"),
    *((m, m) for m in "\"'`*"),
)
_ARTICLE = re.compile(r"\A(?:the|an?)\s+(?=\S)")
# Symbols that change a meaning stay: C++ is not C, -5 is not 5, and 1.10 is not 11.0.
_TOKEN = re.compile(r"(?<!\w)-(?=\d)|\w+(?:[.:/]\d+)*|[+#=<>^/\\]|(?<=\w)-(?!\w)")
_SMALL_WORDS = "is|are|was|were|be|it's|that's|in|on|at|by|called|named|as"
_LEADS_IN = re.compile(rf"""(?:\A|[.,;:!?\n(\[*"`—]|\b(?:{_SMALL_WORDS}))\s*(?:(?:the|an?)\s+)?\Z""", re.IGNORECASE)
_LEADS_OUT = re.compile(
    r"""\s*(?:\Z|[.;:!\n()\]*"`—](?!\d)|,(?!\s*(?:or\b|\w+\s*(?:,|or\b)))|(?:is|are|was|were|in|because|which|who)\b)""",
    re.IGNORECASE,
)
_LONGEST_ANSWER = 200


def undecorate(text: str) -> str:
    """What a text gives as its answer: the content of its last box or statement, without the marks around it."""
    if boxes := _BOX.findall(text):
        text = "".join(boxes[-1])
    elif statements := _STATED.findall(text):
        text = re.split(r"(?i)\banswer\s*(?:is\b:?|:)", statements[-1])[-1].rstrip("*")
    while True:
        inner = text.strip()
        for opening, closing in _WRAPPING:
            bare = inner.removesuffix(".")
            content = bare[len(opening) : -len(closing)]
            if bare.startswith(opening) and bare.endswith(closing) and content.strip() and closing not in content:
                inner = content
        if inner == text:
            return text
        text = inner


def same_text(first: str, second: str) -> bool:
    """Equal but for case, spacing, punctuation and a leading article."""
    return _tokens(first) == _tokens(second)


def read_text(text: str, accepted: Sequence[str], question: str = "") -> tuple[str, Rank]:
    """An accepted answer if the reply gives one, alone or as a whole phrase; otherwise what it does give."""
    rank = Rank.STATED if _BOX.search(text) or _STATED.search(text) else Rank.PASSING
    given = undecorate(text)
    for answer in accepted:
        # An answer that the question itself offers turns up in wrong replies too.
        offered = bool(_phrase(answer).search(question))
        if same_text(given, answer) or _gives(given, answer, only_first=offered):
            return answer, rank
    return shorten(given, _LONGEST_ANSWER), rank


def _gives(text: str, answer: str, *, only_first: bool) -> bool:
    for match in _phrase(answer).finditer(text):
        before = text[max(match.start() - 30, 0) : match.start()]
        whole = _LEADS_IN.search(before) and _LEADS_OUT.match(text, match.end())
        concludes = not _tokens(text[: match.start()]) or re.search(r"\b(?:is|was)\W+\Z", before)
        if whole and not rejected(text, match.start(), match.end()) and (concludes or not only_first):
            return True
    return False


def _phrase(answer: str) -> re.Pattern[str]:
    words = _ARTICLE.sub("", answer.lower().rstrip(".")).split()
    return re.compile(r"(?<![\w-])" + r"\s+".join(map(re.escape, words)) + r"(?![\w+#-])", re.IGNORECASE)


def _tokens(text: str) -> list[str]:
    folded = _ARTICLE.sub("", text.casefold().strip())
    return _TOKEN.findall(folded) or folded.split()
