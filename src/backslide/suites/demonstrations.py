"""Draws the worked examples that go before a question."""

from collections.abc import Sequence
from itertools import chain, zip_longest
from random import Random

from backslide.core.items import Item

_CANDIDATES_PER_SHOT = 20


def draw_demonstrations(pool: Sequence[Item], block: Sequence[Item], shots: int, random: Random) -> list[list[Item]]:
    """Demonstrations for each item of a block, never the item itself, with their answers as varied as the pool allows.

    Items outside the block come first, so that the whole block usually shares one prompt and its computed prefix.
    """
    if not shots:
        return [[] for _ in block]
    candidates = random.sample(pool, min(len(pool), len(block) + shots * _CANDIDATES_PER_SHOT))
    inside = {item.key for item in block}
    ordered = [
        *_alternating([item for item in candidates if item.key not in inside]),
        *_alternating([item for item in candidates if item.key in inside]),
    ]
    order = random.sample(range(shots), shots)
    drawn = ([other for other in ordered if other.key != item.key] for item in block)
    return [[others[position] for position in order] for others in drawn]


def _alternating(items: Sequence[Item]) -> list[Item]:
    by_answer: dict[str, list[Item]] = {}
    for item in items:
        by_answer.setdefault(item.expected, []).append(item)
    return [item for item in chain.from_iterable(zip_longest(*by_answer.values())) if item is not None]
