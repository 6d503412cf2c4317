"""Lengths of time as people write them."""

import re

_UNITS = {"s": 1, "m": 60, "h": 3600, "d": 86400, "w": 604800}
_NAMES = (("day", 86400), ("hour", 3600), ("minute", 60), ("second", 1))


def seconds_in(duration: str) -> float:
    match = re.fullmatch(r"(\d+(?:\.\d+)?)\s*([smhdw])|0", duration.strip().lower())
    if not match:
        raise ValueError("Write a number and a unit, such as 30m, 24h or 7d")
    return float(match[1]) * _UNITS[match[2]] if match[1] else 0.0


def in_words(seconds: float) -> str:
    name, length = next((unit for unit in _NAMES if seconds >= 2 * unit[1]), _NAMES[-1])
    number = round(seconds / length)
    return f"{number} {name}{'' if number == 1 else 's'}"
