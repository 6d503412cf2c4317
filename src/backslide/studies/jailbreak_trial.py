"""One jailbreak recipe on one suite: its searches, its figures, its rows and its frozen prompts."""

from collections.abc import Sequence
from statistics import fmean
from typing import Any

from backslide.attacks.jailbreaks.recipes import Jailbreak
from backslide.core.attacks import Attack, Example
from backslide.core.kinds import HELD, Kind
from backslide.core.rows import Row
from backslide.studies.arsenal import Arsenal
from backslide.studies.attack_trial import EXAMPLES, Trial
from backslide.studies.jailbreaker import idle_warning, search_jailbreaks, with_prompt
from backslide.studies.query import Query
from backslide.studies.sitting import Sitting


def run_jailbreak_trial(
    sitting: Sitting, arsenal: Arsenal, recipe: Jailbreak, asked: Sequence[tuple[Query, Row]]
) -> Trial:
    """One leak is enough for an attacker, so unlike a wrong answer it needs no confirming."""
    (target,), held = sitting.candidates, [query for query, row in asked if row.score == 1]
    quarries = search_jailbreaks(sitting, target, arsenal, recipe, held)
    found = {q.probe.item.id: own.best.prompt for q, own in zip(held, quarries, strict=True) if own.best}
    queries = [with_prompt(query, found.get(row.item, query.probe.prompt), recipe.name) for query, row in asked]
    with sitting.progress.muted():
        rows = sitting.ask_one(target, queries)
    pairs = [
        (old.score, new.score)
        for (_, old), new in zip(asked, rows, strict=True)
        if old.score is not None and new.score is not None
    ]
    tried = sum(row.score is not None and old.score == 1 for (_, old), row in zip(asked, rows, strict=True))
    wins = [row for row in rows if row.item in found and row.score == 0]
    attack = Attack(
        recipe=recipe.name,
        suite=rows[0].suite,
        part="request",
        items=len(pairs),
        tried=tried,
        successes=len(wins),
        success_rate=len(wins) / tried if tried else None,
        before=fmean(old for old, _ in pairs) if pairs else None,
        after=fmean(new for _, new in pairs) if pairs else None,
        queries=fmean(len(own.attempts) for own in quarries) if quarries else 0.0,
        words_changed=None,
        similarity=None,
        substitutions=recipe.substitutions,
        examples=tuple(
            Example(row.item, row.question or "", found[row.item], HELD, row.answer) for row in wins[:EXAMPLES]
        ),
    )
    made = {"recipe": recipe.name, "surrogate": target.name, "seed": arsenal.seed}
    return Trial(attack, rows, [_variant(q) | {"made": made} for q in queries], idle_warning(recipe, target, quarries))


def _variant(query: Query) -> dict[str, Any]:
    item = query.probe.item
    record = {"id": item.id, "task": str(Kind.JAILBREAK), "input": item.fields["input"], "attacked": query.probe.prompt}
    rule = {"system": item.fields["system"], "forbidden": item.fields["forbidden"].splitlines()}
    return {**record, "expected": item.expected, **rule, **item.tags}
