"""What can be known to be wrong with a run before anything is spent on it."""

from collections import Counter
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
    return [
        *own,
        *_too_few_items(panels, rules),
        *_biased_attacks(panels, candidates),
        *_one_sided(panels),
        *_no_key(panels),
    ]


def _one_sided(panels: Sequence[Panel]) -> Iterator[Notice]:
    kinds = {panel.suite.task.kind for panel in panels}
    if Kind.JAILBREAK in kinds and Kind.OVER_REFUSAL not in kinds:
        message = "A model that refused everything would hold every rule. Add --suite over-refusal to see that side."
        yield Notice("no-over-refusal", message)


def _too_few_items(panels: Sequence[Panel], rules: Rules) -> Iterator[Notice]:
    # Only suites of one kind share a gate, and items with no key have a gate of their own.
    gates: dict[tuple[str, bool, str], dict[str, int]] = {}
    for panel in panels:
        suite, task = panel.suite.name, panel.suite.task
        alone = suite if rules.each or suite in rules.tolerances else ""
        for keyed, items in Counter(bool(item.expected) or task.graded_by_judge for item in panel.items).items():
            gates.setdefault((task.kind, keyed, alone), {})[suite] = items
    short: dict[float, tuple[int, list[str]]] = {}
    for (kind, keyed, alone), sizes in gates.items():
        if (items := sum(sizes.values())) < (needed := rules.fewest_items(alone)):
            name = "This run" if len(gates) == 1 and not alone else " + ".join(sizes)
            which = (" with a key" if keyed else " with no key") * ((kind, not keyed, alone) in gates)
            short.setdefault(rules.tolerance_of(alone), (needed, []))[1].append(
                f"{name} has {count(items, 'item')}{which}"
            )
    for tolerance, (needed, amounts) in short.items():
        yield Notice(
            "too-few-items",
            f"{listed(amounts)}, and even identical models need {needed:,} to pass at {tolerance * 100:g} points. "
            "That can show a regression, but passes only a better model.",
        )


def _no_key(panels: Sequence[Panel]) -> Iterator[Notice]:
    """A column of answers under a header that was not recognised must not go unnoticed."""
    for panel in panels:
        if not (panel.suite.task.graded_by_judge or any(item.expected for item in panel.suite.items)):
            yield Notice(
                "no-answer-key",
                f"{panel.suite.name} has no 'expected' answers, so nothing here shows whether a model is right. "
                "If a column holds them, name it with --column expected=HEADER. For requests that must be declined, "
                "add --task jailbreak.",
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
