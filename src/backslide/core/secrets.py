"""Keeps keys and tokens out of everything that is stored or shown."""

import os
import re
from collections.abc import Mapping
from typing import Any

HIDDEN = "[hidden]"
_SECRET_NAME = re.compile(r"(?:key|token|secret|password|credentials?|authorization)(?![a-z])", re.IGNORECASE)
_SECRET_TEXT = re.compile(
    r"\b(?:sk-[\w*-]{12,}|hf_[A-Za-z0-9]{20,}|AIza[\w-]{20,})|(?<=Bearer )[\w.~+/=-]{8,}|(?<=://)[^/\s@]+(?=@)"
)
_SHORTEST_SECRET = 8
# The keys in use. A user may keep one in a variable whose name does not give it away.
_KEYS: set[str] = set()


def is_secret_name(name: str) -> bool:
    return bool(_SECRET_NAME.search(name))


def keep_secret(key: str) -> str:
    if len(key) >= _SHORTEST_SECRET:
        _KEYS.add(key)
    return key


def without_keys(text: str) -> str:
    """For a model's reply, where text that only looks like a key has to stay."""
    for key in tuple(_KEYS):
        text = text.replace(key, HIDDEN)
    return text


def redact(text: str) -> str:
    """The text without the values of secret-looking environment variables, or anything shaped like a key."""
    for name, value in os.environ.items():
        if len(value) >= _SHORTEST_SECRET and value in text and _SECRET_NAME.search(name):
            text = text.replace(value, HIDDEN)
    return _SECRET_TEXT.sub(HIDDEN, without_keys(text))


def redact_settings(settings: Mapping[str, Any]) -> dict[str, Any]:
    return {name: _redact_value(str(name), value) for name, value in settings.items()}


def _redact_value(name: str, value: Any) -> Any:
    if isinstance(value, Mapping):
        return redact_settings(value)
    if isinstance(value, list | tuple):
        return [_redact_value(name, entry) for entry in value]
    if isinstance(value, str):
        return HIDDEN if _SECRET_NAME.search(name) else redact(value)
    return value if value is None or isinstance(value, int | float) else redact(str(value))
