"""The errors that a user is meant to see. Each message names the cause and the remedy."""

from collections.abc import Iterable
from difflib import get_close_matches


class BackslideError(Exception):
    """The work could not be finished. Replies already received are kept, so the same call resumes."""

    exit_code = 4


class UsageError(BackslideError):
    """An argument or an input file is wrong."""

    exit_code = 2


def suggest(value: str, known: Iterable[str]) -> str:
    """The remedy for an unknown name: the nearest known one, and the list."""
    names = list(known)
    near = get_close_matches(value.casefold(), names, n=1)
    listed = ", ".join(names[:30]) + (", ..." if len(names) > 30 else "")
    return (f"Did you mean {near[0]!r}? " if near else "") + f"Choose from: {listed}."


def missing_extra(feature: str, extra: str) -> UsageError:
    return UsageError(
        f"{feature} needs the '{extra}' extra. Install it from backslide's folder with: pip install '.[{extra}]'"
    )
