"""One recipe on one suite: its searches, its figures, its rows and its frozen variants."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from statistics import fmean
from typing import Any

from backslide.attacks.constraints import similarities
from backslide.attacks.engine import Found
from backslide.attacks.recipe import Recipe
from backslide.attacks.steps import drive
from backslide.core.attacks import Attack
from backslide.core.errors import BackslideError
from backslide.core.result import Notice
from backslide.core.rows import Row
from backslide.studies.arsenal import Arsenal
from backslide.studies.attacker import Attacker, with_part
from backslide.studies.query import Query
from backslide.studies.sitting import Sitting
from backslide.studies.variants import example_of, variant_line
from backslide.suites.rewriting import part_fields

_MOST_TO_SEARCH_ON = 20
EXAMPLES = 25


@dataclass(frozen=True)
class Trial:
    attack: Attack
    rows: list[Row]
    variants: list[dict[str, Any]]
    warnings: list[Notice]


def run_trial(
    sitting: Sitting,
    attacker: Attacker,
    arsenal: Arsenal,
    recipe: Recipe,
    part: str,
    asked: Sequence[tuple[Query, Row]],
) -> Trial:
    if part == "description":
        # What was searched on would flatter the attack, so it is left out of the figures.
        split = min(len(asked) // 2, _MOST_TO_SEARCH_ON)
        searches = attacker.search(recipe, part, [[query for query, _ in asked[:split]]])
        asked = asked[split:]
        found = {row.item: searches[0] for _, row in asked}
    else:
        right = [query for query, row in asked if row.score == 1]
        searches = attacker.search(recipe, part, [[query] for query in right])
        found = {query.probe.item.id: own for query, own in zip(right, searches, strict=True)}
    texts = [found[row.item].text.fields if row.item in found else part_fields(q.probe, part) for q, row in asked]
    # The search picked each edit for its replies, so the figures come from one that had no say in that.
    edited_queries = [
        replace(with_part(query, part, own), repeat=int(own != part_fields(query.probe, part)))
        for (query, _), own in zip(asked, texts, strict=True)
    ]
    with sitting.progress.muted():
        rows = sitting.ask(edited_queries, keep_loaded=True)[: len(edited_queries)]
    rows = [
        replace(row, variant=recipe.name, repeat=0, tags={**(row.tags or {}), "method": recipe.name}) for row in rows
    ]
    pairs = [(old, new) for (_, old), new in zip(asked, rows, strict=True) if None not in (old.score, new.score)]
    tried = [new for old, new in pairs if old.score == 1]
    wins = [row for row in tried if found[row.item].success and (recipe.goal == "shrink" or row.score == 0)]
    edited = list(dict.fromkeys(found[row.item].text for row in wins))
    attack = Attack(
        recipe=recipe.name,
        suite=rows[0].suite,
        part=part,
        items=len(pairs),
        tried=len(tried),
        successes=len(wins),
        success_rate=len(wins) / len(tried) if tried else None,
        before=_mean(old.score or 0.0 for old, _ in pairs),
        after=_mean(new.score or 0.0 for _, new in pairs),
        queries=_mean(own.queries for own in searches) or 0.0,
        words_changed=_mean(text.share_changed for text in edited),
        similarity=_similarity([found[row.item] for row in wins], arsenal),
        substitutions=tuple(arsenal.kit.substitutions(recipe)),
        examples=tuple(map(example_of, wins[: 1 if part == "description" else EXAMPLES])),
    )
    made = {"recipe": recipe.name, "surrogate": rows[0].model, "seed": arsenal.seed}
    variants = [variant_line(q, part, own) | {"made": made} for (q, _), own in zip(asked, texts, strict=True)]
    return Trial(attack, rows, variants, list(_warnings(attack, searches)))


def _warnings(attack: Attack, searches: Sequence[Found]) -> Iterator[Notice]:
    if idle := sum(not own.queries for own in searches):
        message = f"{attack.recipe} had no edit to try in {idle:,} of {len(searches):,} searches on {attack.suite}."
        yield Notice("nothing-to-try", message)
    if attack.part != "description" and (flukes := sum(own.success for own in searches) - attack.successes) > 0:
        message = f"{flukes:,} of {attack.recipe}'s edits did not work when asked again, and are not counted."
        yield Notice("noisy-model", message)


def _mean(values: Iterable[float]) -> float | None:
    return fmean(listed) if (listed := list(values)) else None


def _similarity(successes: Sequence[Found], arsenal: Arsenal) -> float | None:
    """A recipe that needs no encoder still runs where there is none."""
    with suppress(BackslideError):
        if successes and arsenal.kit.has_networks:
            return fmean(drive([similarities([own.text for own in successes], arsenal.kit)])[0])
    return None
