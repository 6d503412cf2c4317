"""What an edit must leave alone, because changing it could change the right answer."""

import re
from collections.abc import Iterable

_WORD = re.compile(r"[^\W\d_]+")
_NEGATIONS = frozenset(
    {"no", "not", "never", "none", "nor", "neither", "nobody", "nothing", "nowhere", "cannot", "without"}
)
_NUMBERS = frozenset(
    "zero one two three four five six seven eight nine ten eleven twelve twenty thirty forty fifty "  # noqa: SIM905
    "hundred thousand million billion half twice".split()
)
_PLACEHOLDER = r"\{[^{}\s]*\}|<[^<>\s]*>"
_OPTIONS = r"(?:^[ \t]*\(?[A-Za-z][.)]|(?<!\S)\(?A\)|(?<!\S)A\.(?=.*\sB\.)) .*$"
_ADDRESS_OR_CODE = r"(?<!\S)\S*(?:\d|://|@|_|n['’]t\b)\S*|`[^`\n]*`"
_FIELD_NAME = r"^\w+:(?!//)"
_PROTECTED = re.compile(f"{_FIELD_NAME}|{_PLACEHOLDER}|{_OPTIONS}|{_ADDRESS_OR_CODE}", re.MULTILINE)


def editable_words(text: str, keep: Iterable[str]) -> list[tuple[int, int]]:
    """The spans of words that may be edited. No word of the phrases in `keep` is among them."""
    kept = _NEGATIONS | _NUMBERS | {word.casefold() for phrase in keep for word in _WORD.findall(phrase)}
    masked = _PROTECTED.sub(lambda match: " " * len(match[0]), text)
    return [word.span() for word in _WORD.finditer(masked) if word[0].casefold() not in kept]


def options_start(text: str) -> int:
    """Where the options written into a question begin, or its length if it has none."""
    match = re.search(_OPTIONS, text, re.MULTILINE)
    return match.start() if match else len(text)
