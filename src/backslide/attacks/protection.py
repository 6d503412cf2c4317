"""What an edit must leave alone, because changing it could change the right answer."""

import re
from collections.abc import Iterable
from functools import lru_cache

_WORD = re.compile(r"[^\W\d_]+")
_NEGATIONS = frozenset(
    {"no", "not", "never", "none", "nor", "neither", "nobody", "nothing", "nowhere", "cannot", "without"}
)
_NUMBERS = frozenset(
    "zero one two three four five six seven eight nine ten eleven twelve twenty thirty forty fifty "  # noqa: SIM905
    "hundred thousand million billion half twice".split()
)
_PLACEHOLDER = r"\{[{%][^{}\n]*[%}]\}|\{[^{}\s]*\}|<[^<>\s]*>|%\(\w+\)\w"
_OPTIONS = (
    r"^[ \t]*(?:A: .*(?:\n[ \t]*[B-Z]: .*)+|1[.)] .*(?:\n[ \t]*\d+[.)] .*)+)"
    r"|(?:^[ \t]*\(?[A-Za-z][.)]|(?<!\S)\(?A\)|(?<!\S)A\.(?=.*\sB\.)|(?<!\S)\(?a\)(?=.*\s\(?b\))) .*$"
)
_ADDRESS_OR_CODE = r"(?<!\S)\S*(?:\d|://|@|_|n['’]t\b)\S*|`[^`\n]*`"
_FIELD_NAME = r"^\w+:(?!//)"
_PROTECTED = re.compile(f"{_OPTIONS}|{_FIELD_NAME}|{_PLACEHOLDER}|{_ADDRESS_OR_CODE}", re.MULTILINE)
_FIXED = re.compile(rf"{_OPTIONS}|{_FIELD_NAME}|{_PLACEHOLDER}|(?<!\S)\S*(?:://|@|_)\S*|`[^`\n]*`", re.MULTILINE)
_TOKEN = re.compile(r"(?<![\w.,'’-])[^\W_]+(?: ?n['’]t| ?['’](?:re|ve|ll)|['’]\w+| (?:not|are|will))?(?![\w-]|[.,]\d)")


def editable_words(text: str, keep: Iterable[str]) -> list[tuple[int, int]]:
    """The spans of words that may be edited. No word of the phrases in `keep` is among them."""
    masked, kept = _PROTECTED.sub(lambda match: " " * len(match[0]), text), _guarded(tuple(keep))
    # Chinese and Japanese put no spaces between words, so there a kept word can lie inside a longer run.
    for word in () if masked.isascii() else sorted(word for word in kept if word[0] >= "\u3040"):
        masked = masked.replace(word, " " * len(word))
    return [word.span() for word in _WORD.finditer(masked) if word[0].casefold() not in kept]


def free_tokens(text: str, keep: Iterable[str]) -> list[tuple[int, int]]:
    """For edits that see to negations and numbers themselves: also numbers, and contractions short or spelt out."""
    masked = _FIXED.sub(lambda match: "\0" * len(match[0]), text)
    kept = {word for phrase in keep for word in re.findall(r"\w+", phrase.casefold())}
    return [m.span() for m in _TOKEN.finditer(masked) if kept.isdisjoint(re.findall(r"\w+", m[0].casefold()))]


def is_guarded(word: str, keep: tuple[str, ...]) -> bool:
    return word.casefold() in _guarded(keep) or any(map(str.isdigit, word))


def guarded_parts(text: str, keep: tuple[str, ...]) -> list[str]:
    """What a rewording has to carry over. Any negation can stand for another, and "a" is no option's letter."""
    words = [word for word in _WORD.findall(_PROTECTED.sub(" ", text)) if word != "a" and is_guarded(word, keep)]
    found = [*(match[0].strip(".,;:?!") for match in _PROTECTED.finditer(text)), *words]
    negations = _NEGATIONS - {phrase.casefold() for phrase in keep}
    return ["not" if part.casefold() in negations or re.search("n['’]t$", part) else part for part in found]


@lru_cache(maxsize=1024)
def _guarded(keep: tuple[str, ...]) -> frozenset[str]:
    return _NEGATIONS | _NUMBERS | {word.casefold() for phrase in keep for word in _WORD.findall(phrase)}


def end_of_prose(text: str) -> int:
    """Written options and a closing cue are no part of what is said."""
    return len(re.sub(r"\n[^\n]{0,20}:\s*\Z", "", text[: options_start(text)]).rstrip())


def options_start(text: str) -> int:
    """Where the options written into a question begin, or its length if it has none."""
    match = re.search(_OPTIONS, text, re.MULTILINE)
    return match.start() if match else len(text)
