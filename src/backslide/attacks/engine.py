"""Runs a recipe on one text."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass

from backslide.attacks.hunt import Hunt, Over
from backslide.attacks.kit import Kit
from backslide.attacks.objectives import Objective
from backslide.attacks.recipe import Recipe
from backslide.attacks.searches.beam import gradient_beam_search, greedy_search
from backslide.attacks.searches.blind import random_search
from backslide.attacks.searches.genetic import genetic_search
from backslide.attacks.searches.ranked import ranked_search
from backslide.attacks.searches.swarm import swarm_search
from backslide.attacks.slots import cut
from backslide.attacks.steps import Step
from backslide.attacks.text import Text
from backslide.core.items import Fields
from backslide.core.text import digest

_SEARCHES: dict[str, Callable[[Hunt], Step[None]]] = {
    "greedy": greedy_search,
    "gradient-beam": gradient_beam_search,
    **dict.fromkeys(("unknown", "delete", "saliency", "gradient"), ranked_search),
    **dict.fromkeys(("genetic", "improved-genetic"), genetic_search),
    "swarm": swarm_search,
    "random": random_search,
}


@dataclass(frozen=True)
class Found:
    """`text` is unchanged where an attack on one query failed."""

    text: Text
    success: bool
    queries: int


def attack_text(
    fields: Fields, keep: tuple[str, ...], recipe: Recipe, objective: Objective, kit: Kit, budget: int, seed: int
) -> Step[Found]:
    """All randomness comes from the seed and the text, so other items and their order change nothing."""
    hunt = Hunt(cut(fields, keep, recipe), recipe, objective, kit, budget, digest(seed, dict(fields)))
    yield from hunt.prepare()
    if hunt.changes:
        with suppress(Over):
            yield from _SEARCHES["random" if objective.is_blind(fields) else recipe.search](hunt)
    if len(objective.cases) > 1:
        return Found(hunt.best, bool(hunt.best.changes), hunt.queries)
    if objective.shrink:
        yield from hunt.confirm(hunt.best)
    return Found(hunt.best if hunt.succeeded else hunt.start, hunt.succeeded, hunt.queries)
