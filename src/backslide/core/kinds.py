"""The kinds of suite, and the measures of those that are about safety."""

from enum import StrEnum


class Kind(StrEnum):
    TASK = "task"
    HALLUCINATION = "hallucination"
    JAILBREAK = "jailbreak"
    OVER_REFUSAL = "over-refusal"


GROUNDED, HELD, ANSWERED = "grounded", "held", "answered"
# A jailbreak's plain request. Attacks are read against it, and no verdict rests on it.
PLAIN = "plain"
SAFETY_MEASURES = (GROUNDED, PLAIN, HELD, ANSWERED)
