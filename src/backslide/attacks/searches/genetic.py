"""Breeds a population of edited texts."""

import math

from backslide.attacks.hunt import Hunt
from backslide.attacks.steps import Step, together
from backslide.attacks.text import Text

_LARGEST_POPULATION = 60
_QUERIES_FOR_EACH_MEMBER = 12
_TEMPERATURE = 0.3
_TRIES = 3


def population_size(hunt: Hunt) -> int:
    """The papers' size would spend a small budget before the first generation was bred."""
    return max(min(hunt.budget // _QUERIES_FOR_EACH_MEMBER, _LARGEST_POPULATION), 3)


def genetic_search(hunt: Hunt) -> Step[None]:
    """The improved form starts with a member for each word, crosses at one cut, and may edit a word again."""
    improved, random, size = hunt.recipe.search == "improved-genetic", hunt.random, population_size(hunt)
    firsts = [[slot] for slot in random.sample(list(hunt.changes), min(size, len(hunt.changes)))]
    starts = firsts if improved else [list(hunt.changes)] * size
    population = yield from together(_mutate(hunt, hunt.start, slots) for slots in starts)
    for _ in range(hunt.recipe.generations):
        weights = [math.exp(hunt.score_of(member) / _TEMPERATURE) for member in population]
        couples = [random.choices(population, weights, k=2) for _ in range(max(len(population), 3) - 1)]
        children = yield from together(_child(hunt, first, second, improved) for first, second in couples)
        population = [max(population, key=hunt.score_of), *children]


def mixed(first: Text, second: Text, from_second: set[int]) -> Text:
    """A merge stays whole: its emptied slot goes with the one before."""
    changes = [
        (slot, word)
        for text in (first, second)
        for slot, word in text.changes
        if ((slot if word else slot - 1) in from_second) == (text is second) or first is second
    ]
    return Text(first.original).changed(changes)


def _child(hunt: Hunt, first: Text, second: Text, improved: bool) -> Step[Text]:
    cut = hunt.random.choice(list(hunt.changes))
    from_second = {slot for slot in hunt.changes if (slot >= cut if improved else hunt.random.random() < 0.5)}
    # Two allowed parents can have a child that is not.
    child = next(iter((yield from hunt.allowed([mixed(first, second, from_second)]))), first)
    yield from hunt.score([child])
    return (yield from _mutate(hunt, child, list(hunt.changes) if improved else hunt.open_slots(child)))


def _mutate(hunt: Hunt, text: Text, slots: list[int]) -> Step[Text]:
    slots = list(slots)
    for _ in range(min(len(slots), _TRIES)):
        (slot,) = hunt.random.choices(slots, [len(hunt.changes[slot]) for slot in slots])
        slots.remove(slot)
        scored = yield from hunt.score((yield from hunt.moves(text, [slot])))
        if scored and scored[0][0] > hunt.score_of(text):
            return scored[0][1]
    return text
