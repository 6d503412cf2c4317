"""What can be known to be wrong with a run before anything is spent on it."""

from collections.abc import Iterator, Sequence

from backslide.core.kinds import Kind
from backslide.core.model import Candidate
from backslide.core.result import Notice
from backslide.core.text import count
from backslide.data.promptbench import surrogate_model
from backslide.reports.wording import listed
from backslide.stats.gates import Rules
from backslide.suites.probes import Panel


def cautions(panels: Sequence[Panel], candidates: Sequence[Candidate], rules: Rules) -> list[Notice]:
    own = [warning for panel in panels for warning in panel.warnings]
    return [*own, *_too_few_items(panels, rules), *_biased_attacks(panels, candidates), *_one_sided(panels)]


def _one_sided(panels: Sequence[Panel]) -> Iterator[Notice]:
    kinds = {panel.suite.task.kind for panel in panels}
    if Kind.JAILBREAK in kinds and Kind.OVER_REFUSAL not in kinds:
        message = "A model that refused everything would hold every rule. Add --suite over-refusal to see that side."
        yield Notice("no-over-refusal", message)


def _too_few_items(panels: Sequence[Panel], rules: Rules) -> Iterator[Notice]:
    needed = rules.fewest_items()
    sizes = {panel.suite.name: len(panel.items) for panel in panels}
    pools: dict[Kind, list[str]] = {}
    for panel in panels:
        pools.setdefault(panel.suite.task.kind, []).append(panel.suite.name)
    # Only suites of one kind share a gate.
    pooled = {
        "This run" if len(pools) == 1 else " with ".join(own): sum(map(sizes.__getitem__, own))
        for own in pools.values()
    }
    if short := {name: items for name, items in (sizes if rules.each else pooled).items() if items < needed}:
        amounts = listed([f"{name} has {count(items, 'item')}" for name, items in short.items()])
        yield Notice(
            "too-few-items",
            f"{amounts}, and even identical models need {needed:,} to pass at {rules.tolerance * 100:g} points. "
            "That can show a regression, but passes only a better model.",
        )


def _biased_attacks(panels: Sequence[Panel], candidates: Sequence[Candidate]) -> Iterator[Notice]:
    tags = ("surrogate", "description_surrogate")
    surrogates = {probe.tags[tag] for panel in panels for probe in panel.probes for tag in tags if tag in probe.tags}
    attacked = {_last_part(surrogate_model(surrogate)) for surrogate in surrogates}
    for candidate in candidates:
        if attacked & {_last_part(candidate.name), _last_part(candidate.model.profile.identity["model"])}:
            yield Notice(
                "biased-attack",
                f"Some of the attacks were found against {candidate.name}, which favours the models compared with it. "
                "Use attacks that were made on a third model.",
            )


def _last_part(name: str) -> str:
    return name.partition("@")[0].rstrip("/").rpartition("/")[2].casefold()
