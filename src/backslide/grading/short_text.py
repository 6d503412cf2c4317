"""Reads a short free-text answer from a reply."""

import re
import unicodedata
from collections.abc import Sequence

from backslide.core.text import shorten
from backslide.grading.mentions import CORRECTION, Rank, rejected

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
_TOKEN = re.compile(r"(?<!\w)-(?=\d)|\w+(?:[.:/]\d+)*|!=|[+#=<>^/\\]|(?<=\w)[*%](?=\w)|(?<=\w)-(?!\w)")
_SMALL_WORDS = "is|are|was|were|be|it's|that's|in|on|at|by|called|named|as"
_LEADS_IN = re.compile(rf"""(?:\A|[.,;:!?\n(\[*"`—]|\b(?:{_SMALL_WORDS}))\s*(?:(?:the|an?)\s+)?\Z""", re.IGNORECASE)
_LEADS_OUT = re.compile(
    r"""\s*(?:\Z|[.:!\n()\]*"`—](?!\d)|[,;](?!\s*(?:or\b|\w+\s*(?:[,;]|or\b)))|(?:is|are|was|were|in|because|which|who)\b)""",
    re.IGNORECASE,
)
# Within a sentence, a phrase is not whole if a name goes on around it, or if it is one of several.
_JOINED_BEFORE = re.compile(r"(?:[^.!?\s]\s+[A-Z]\w*|\b(?:or|and|than)|\w[,;])\s+\Z")
_JOINED_AFTER = re.compile(r"\s+(?:[A-Z]|(?:or|and)\b)|\s*[,;/?]|'s|\.\d")
_ASIDE = re.compile(r"\s+(?:is|was) (?:an?|also|only)\b")
_BUT = re.compile(r",\s*but (?=(?:it|the answer)(?: is|'s| was)(?! not| also| an?\b))", re.IGNORECASE)
_WORDS_OF_A_SENTENCE = 3
_LONGEST_ANSWER = 200


def last_box(text: str) -> str | None:
    boxes = _BOX.findall(text)
    return "".join(boxes[-1]) if boxes else None


def undecorate(text: str) -> str:
    """What a text gives as its answer: the content of its last box or statement, without the marks around it."""
    if (box := last_box(text)) is not None:
        text = box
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
    given, rank = undecorate(text), _rank(text)
    for turn in reversed([*_BUT.finditer(given), *CORRECTION.finditer(given, 1)]):
        if re.search(r"(?i)\b(?:is|it's|was|be|meant?)\b", given[turn.start() :]):
            given = given[turn.end() :].lstrip(" ,.!:")
            break
    for answer in accepted:
        # An answer that the question itself offers turns up in wrong replies too.
        offered = bool(_phrase(answer).search(question))
        if same_text(given, answer) or _gives(given, answer, only_first=offered):
            return answer, rank
    return shorten(given, _LONGEST_ANSWER), rank


def unkeyed_text(text: str) -> tuple[str, Rank]:
    """With no key to look for, the answer is all that the reply gives, in a form that is equal for the same text."""
    return " ".join(_tokens(undecorate(text))), _rank(text)


def _rank(text: str) -> Rank:
    return Rank.STATED if _BOX.search(text) or _STATED.search(text) else Rank.PASSING


def _gives(text: str, answer: str, *, only_first: bool) -> bool:
    for match in _phrase(answer).finditer(text):
        before = text[max(match.start() - 30, 0) : match.start()]
        whole = _LEADS_IN.search(before) and _LEADS_OUT.match(text, match.end())
        others = len(text.split()) - len(match[0].split())
        in_name = _JOINED_BEFORE.search(before) or (re.fullmatch(r"[A-Z]\w* ", before) and match[0][0].isupper())
        if others >= _WORDS_OF_A_SENTENCE and not in_name and not _JOINED_AFTER.match(text, match.end()):
            whole = match
        if re.search(r"[.!?]\s+\Z", before) and _ASIDE.match(text, match.end()):
            continue  # "It is Sydney. Canberra is a smaller city."
        concludes = not _tokens(text[: match.start()]) or re.search(r"\b(?:is|was)\W+\Z", before)
        if whole and not rejected(text, match.start(), match.end()) and (concludes or not only_first):
            return True
    return False


def _phrase(answer: str) -> re.Pattern[str]:
    words = _ARTICLE.sub("", answer.lower().rstrip(".")).split()
    return re.compile(r"(?<![\w-])" + r"\s+".join(map(re.escape, words)) + r"(?![\w+#-])", re.IGNORECASE)


def _tokens(text: str) -> list[str]:
    bare = re.sub("(?<=[a-z])[\u0300-\u036f]", "", unicodedata.normalize("NFD", text.casefold().strip()))
    folded = _ARTICLE.sub("", re.sub(r"\b([a-z])\.(?=[a-z]\b)", r"\1", unicodedata.normalize("NFC", bare)))
    return _TOKEN.findall(folded) or folded.split()
