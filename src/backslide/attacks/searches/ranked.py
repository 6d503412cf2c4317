"""Ranks the words once, then edits them in that order, keeping each edit that helps."""

import math

from backslide.attacks.hunt import Hunt
from backslide.attacks.steps import Step, together

_UNKNOWN = "[UNK]"


def ranked_search(hunt: Hunt) -> Step[None]:
    slots = list(hunt.changes)
    # Ranking may take half of the budget. Words that it does not reach go last.
    ranked = (
        slots if hunt.recipe.needs_gradients else sorted(hunt.random.sample(slots, min(len(slots), hunt.left // 2)))
    )
    importance = dict(zip(ranked, (yield from _importance(hunt, ranked)), strict=True)) if ranked else {}
    text = hunt.start
    for slot in sorted(slots, key=lambda slot: -importance.get(slot, -math.inf)):
        if slot not in text.edited:
            scored = yield from hunt.score((yield from hunt.moves(text, [slot])))
            if scored and scored[0][0] > hunt.score_of(text):
                text = scored[0][1]


def _importance(hunt: Hunt, slots: list[int]) -> Step[list[float]]:
    way, start = hunt.recipe.search, hunt.start
    if way == "gradient":
        sizes = abs(hunt.objective.gradients(start)).sum(axis=1)
        return [float(sizes[slot]) for slot in slots]
    scores = yield from hunt.probe([start.changed([(slot, "" if way == "delete" else _UNKNOWN)]) for slot in slots])
    if way != "saliency":
        return scores
    gains = yield from together(_best_gain(hunt, slot) for slot in slots)
    return [math.exp(score) * gain for score, gain in zip(scores, gains, strict=True)]


def _best_gain(hunt: Hunt, slot: int) -> Step[float]:
    scored = yield from hunt.score((yield from hunt.moves(hunt.start, [slot])))
    return scored[0][0] - hunt.score_of(hunt.start) if scored else -1.0
