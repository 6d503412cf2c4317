"""A user's own way to find the answer in a reply: a regular expression or a function."""

import re
from collections.abc import Callable
from typing import Any

from backslide.core.errors import UsageError
from backslide.core.secrets import redact
from backslide.core.text import shorten
from backslide.models.function import import_function

Extractor = Callable[[str], str | None]


def make_extractor(way: str | Callable[[str], Any] | None) -> Extractor | None:
    if way is None:
        return None
    if callable(way):
        return _by_function(way)
    return _by_function(import_function(way.removeprefix("python/"))) if way.startswith("python/") else _by_pattern(way)


def _by_pattern(pattern: str) -> Extractor:
    try:
        compiled = re.compile(pattern, re.MULTILINE)
    except re.error as error:
        raise UsageError(
            f"--extract {pattern!r} is not a valid regular expression ({error}). "
            "Correct it, or name a python/module:function."
        ) from error

    def extract(text: str) -> str | None:
        for match in reversed(list(compiled.finditer(text))):
            return next((group for group in match.groups() if group is not None), match[0])
        return None

    return extract


def _by_function(function: Callable[[str], Any]) -> Extractor:
    def extract(text: str) -> str | None:
        try:
            answer = function(text)
        except Exception as error:
            raise UsageError(
                f"The --extract function failed on {shorten(text)!r} ({redact(repr(error))}). "
                "Make it take a reply's text and return the answer, or None."
            ) from error
        return None if answer is None else str(answer)

    return extract
