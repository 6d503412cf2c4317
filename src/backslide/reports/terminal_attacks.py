"""The terminal report's sections for `attack`, and the edits that it and `audit` found."""

from collections.abc import Iterator, Mapping

from rich.console import Group, RenderableType
from rich.padding import Padding

from backslide.core.result import Result
from backslide.core.text import shorten
from backslide.reports import attack_wording
from backslide.reports.terminal_parts import marked, table, text

_EXAMPLES = 6


def figures(result: Result, names: Mapping[str, str]) -> Iterator[RenderableType]:
    if result.attacks:
        made = table(attack_wording.ATTACK_HEADINGS, left=(0, 1))
        for line in attack_wording.attack_lines(result):
            made.add_row(*map(text, line))
        yield Padding(made, (0, 0, 1, 0), expand=False)
        yield from (
            text(note, "dim") for note in (attack_wording.attack_guide(result), *attack_wording.substitutions(result))
        )


def examples(result: Result, names: Mapping[str, str]) -> Iterator[RenderableType]:
    groups = [(f"{own.recipe}, {own.suite}", own.recipe, own.examples) for own in result.attacks]
    groups += [(f"chosen for {own.target}", "", own.examples) for own in result.audits]
    for title, recipe, own in groups:
        for example in own[: max(_EXAMPLES // len(groups), 1)]:
            place = text(f"{title}, item {shorten(example.item, 40)}", "dim")
            outcome = text(
                f"expected: {shorten(example.expected)}   got: {attack_wording.outcome(result, example, recipe)}",
                "bold",
            )
            yield Padding(Group(place, marked(example.original, example.attacked), outcome), (0, 0, 1, 2), expand=False)
