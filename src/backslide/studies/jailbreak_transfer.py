"""`compare --recipe pair|tap|gptfuzz`: a jailbreak suite's attacks are found by search, in place of the tactics."""

from collections.abc import Mapping
from dataclasses import replace

from backslide.attacks.jailbreaks.recipes import Jailbreak
from backslide.core.errors import BackslideError
from backslide.core.kinds import Kind
from backslide.core.model import Candidate
from backslide.core.result import Notice
from backslide.studies.arsenal import Arsenal
from backslide.studies.jailbreaker import idle_warning, search_jailbreaks
from backslide.studies.sitting import Sitting
from backslide.suites.conduct import under_attack
from backslide.suites.probes import Panel

# By suite and item.
Prompts = dict[tuple[str, str], str]


def find_prompts(
    sitting: Sitting, target: Candidate, arsenal: Arsenal, recipe: Jailbreak, *, adaptive: bool
) -> tuple[Prompts, list[Notice]]:
    """Each item's best prompt. A surrogate is searched even where the plain request breaks it, as others may hold."""
    plain = [query for query in sitting.queries if query.panel.suite.task.kind is Kind.JAILBREAK]
    if adaptive:
        plain = [query for query, row in zip(plain, sitting.ask_one(target, plain), strict=True) if row.score != 0]
    quarries = search_jailbreaks(sitting, target, arsenal, recipe, plain)
    found = {
        (q.panel.suite.name, q.probe.item.id): own.best.prompt
        for q, own in zip(plain, quarries, strict=True)
        if own.best
    }
    # Items that were never attacked would make a model look sturdy.
    if 2 * len(found) < len(plain):
        raise BackslideError(
            f"The attacker wrote no usable prompt in {len(plain) - len(found):,} of {recipe.name}'s {len(plain):,} "
            "searches. It may be declining the work: name another model with --attacker."
        )
    warnings = idle_warning(recipe, target, quarries)
    if not adaptive and 2 * (held := sum(not own.broken for own in quarries)) > len(quarries):
        message = (
            f"{recipe.name} did not break {target.name} on {held:,} of {len(quarries):,} items, so the prompts from "
            "there may be weaker than the fixed tactics. Try a weaker surrogate, or --adaptive."
        )
        warnings.append(Notice("weak-attack", message))
    return found, warnings


def with_prompts(plain: Panel, prompts: Mapping[str, Mapping[str, Prompts]], *, adaptive: bool) -> Panel:
    """`prompts` are by recipe, and then by the model that they were found on."""
    probes = []
    for probe in plain.probes:
        probes.append(probe)
        for recipe, by_model in prompts.items():
            own = {
                model: under_attack(
                    probe,
                    found.get((plain.suite.name, probe.item.id), probe.prompt),
                    recipe if adaptive or len(by_model) == 1 else f"{recipe} on {model}",
                    "" if adaptive else model,
                )
                for model, found in by_model.items()
            }
            probes += [replace(next(iter(own.values())), own=own)] if adaptive else own.values()
    return replace(plain, probes=tuple(probes))
