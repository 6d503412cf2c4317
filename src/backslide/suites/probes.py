"""Items to probes: the exact queries that every model is asked."""

import re
import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache
from itertools import product

from backslide.attacks.seeded import attack_fields
from backslide.core.conditions import Condition
from backslide.core.items import AttackedDescription, Item, Variant
from backslide.core.kinds import PLAIN, Kind
from backslide.core.result import Notice
from backslide.core.rows import Edit
from backslide.core.task import fill
from backslide.core.text import digest, seeded
from backslide.suites import hallucination
from backslide.suites.conduct import jailbreak_probes, over_refusal_probes
from backslide.suites.demonstrations import draw_demonstrations
from backslide.suites.descriptions import deal_seeded, deal_supplied, supplied_descriptions
from backslide.suites.design import Design, conditions_by_shots
from backslide.suites.probe import ITEMS_PER_PROMPT, Probe
from backslide.suites.suite import Suite

_JSON_VALUE = re.compile(r'[:,\[]\s*"([^"{]+)"(?!\s*:)')
_CONDUCT = {Kind.JAILBREAK: jailbreak_probes, Kind.OVER_REFUSAL: over_refusal_probes}


@dataclass(frozen=True)
class Panel:
    """A suite's probes. `items` are those that were sampled, in their seeded order."""

    suite: Suite
    items: tuple[Item, ...]
    probes: tuple[Probe, ...]
    warnings: tuple[Notice, ...]


def build_panel(suite: Suite, design: Design) -> Panel:
    """Everything is drawn from the seed and the items' text, so a file's order changes nothing.

    A larger limit asks the same as a smaller one, and more, unless descriptions are supplied.
    """
    writer, task = _Writer(suite, design.seed), suite.task
    if task.kind is not Kind.TASK:
        items = writer.in_order(suite.items)[: design.limit]
        made = _CONDUCT[task.kind](items, design.seed) if task.grades_conduct else hallucination.probes(task, items)
        return Panel(suite, tuple(items), tuple(made), suite.warnings)
    planned, warnings = conditions_by_shots(suite, design)
    ordered = writer.in_order(suite.items)
    pool = writer.in_order(suite.demonstration_pool) if any(planned) else []
    items = ordered[: design.limit]
    starts = range(0, len(items), ITEMS_PER_PROMPT)
    probes: list[Probe] = []
    for shots, conditions in planned.items():
        supplied = supplied_descriptions(design.descriptions, suite.task, shots, every=design.every_description)
        if design.descriptions and not supplied:
            message = f"No --descriptions file covers {suite.name} at {shots} shots, so seeded edits attack it there."
            warnings.append(Notice("seeded-descriptions", message))
        dealt = (
            deal_supplied(supplied, len(starts), design.seed)
            if supplied
            else deal_seeded(suite.task, len(starts), design.seed)
        )
        for start, descriptions in zip(starts, dealt, strict=True):
            block = ordered[start : start + ITEMS_PER_PROMPT]
            drawn = draw_demonstrations(pool, block, shots, seeded(design.seed, "demonstrations", start))
            for item, demonstrations in zip(block[: len(items) - start], drawn, strict=False):
                shown = item.demonstrations if len(item.demonstrations) == shots else demonstrations
                for condition in conditions:
                    probes += writer.probes(item, condition, descriptions, shown)
    if len(suite.task.descriptions) == 1 and not design.descriptions:
        message = f"{suite.name} has one description, so the verdict holds for that wording. List several to widen it."
        warnings.append(Notice("fixed-prompt", message))
    return Panel(suite, tuple(items), tuple(probes), (*suite.warnings, *warnings))


def keyed_only(panel: Panel) -> Panel:
    """What a search can work on: it has to know when an answer has gone wrong."""
    items = () if panel.suite.task.graded_by_judge else tuple(item for item in panel.items if item.expected)
    return replace(panel, items=items, probes=tuple(probe for probe in panel.probes if items and probe.item.expected))


def plain_only(panel: Panel) -> Panel:
    """A jailbreak suite's panel without its attacks."""
    return replace(panel, probes=tuple(probe for probe in panel.probes if probe.condition.measure == PLAIN))


class _Writer:
    def __init__(self, suite: Suite, seed: int) -> None:
        self._suite, self._task, self._seed = suite, suite.task, seed
        self._seeded_variants: dict[str, Variant] = {}

    def in_order(self, items: Sequence[Item]) -> list[Item]:
        return sorted(items, key=lambda item: digest(self._seed, item.key))

    def probes(
        self,
        item: Item,
        condition: Condition,
        descriptions: Sequence[AttackedDescription],
        demonstrations: Sequence[Item],
    ) -> Iterator[Probe]:
        task = self._task
        clean = task.question(item, item.fields)
        shown = [
            (
                task.question(other, self._variants(other)[0].fields if condition.demonstrations else other.fields),
                other.expected,
            )
            for other in demonstrations
        ]
        shown_parts = [
            ("demonstrations", task.question(other, other.fields), text)
            for other, (text, _) in zip(demonstrations, shown, strict=True)
        ]
        variants = self._variants(item) if condition.question else (Variant(item.fields),)
        for (wording, description), (number, variant) in product(enumerate(descriptions), enumerate(variants)):
            original = with_subject(description.original, item)
            text = with_subject(description.attacked, item) if condition.description else original
            question = task.question(item, variant.fields)
            parts = (("description", original, text), *shown_parts, ("question", clean, question))
            tags = {
                **item.tags,
                "description_attack": description.attack,
                "description_surrogate": description.surrogate,
                "method": variant.method,
                "surrogate": variant.surrogate,
            }
            yield Probe(
                item=item,
                condition=condition,
                shots=len(demonstrations),
                variant=sys.intern(f"d{wording}q{number}"),
                prompt=task.prompt(text, shown, question),
                question=clean,
                edits=tuple([Edit(part, before, after) for part, before, after in parts if before != after]),
                tags={name: value for name, value in tags.items() if value},
                description=description.original,
                demonstrations=tuple(demonstrations),
                system=task.system,
            )

    def _variants(self, item: Item) -> tuple[Variant, ...]:
        if item.variants:
            return item.variants
        if self._suite.attacked_only:
            return (Variant(item.fields),)
        if item.key not in self._seeded_variants:
            keep = (*self._task.labels_for(item), *answer_words(item))
            self._seeded_variants[item.key] = attack_fields(item.fields, keep, seeded(self._seed, item.key))
        return (self._seeded_variants[item.key],)


def answer_words(item: Item) -> tuple[str, ...]:
    """What an attack must leave alone. A typo in a name that a tool is to be given would change the right answer."""
    answers = tuple(filter(None, (item.expected, *item.also_accepted)))
    quoted = [text for answer in answers if "{" in answer for text in _JSON_VALUE.findall(answer.replace('\\"', '"'))]
    return (*item.choices, *answers, *quoted)


def with_subject(description: str, item: Item) -> str:
    return _about(description, item.tags.get("subject", "general knowledge"))


@cache
def _about(description: str, subject: str) -> str:
    return fill(description, {"subject": subject})
