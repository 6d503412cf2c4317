"""The terminal report's sections for `attack`."""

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
    for attack in result.attacks:
        for example in attack.examples[: max(_EXAMPLES // len(result.attacks), 1)]:
            place = text(f"{attack.recipe}, {attack.suite}, item {shorten(example.item, 40)}", "dim")
            outcome = text(
                f"expected: {shorten(example.expected)}   got: {shorten(example.answer or 'no answer')}", "bold"
            )
            yield Padding(Group(place, marked(example.original, example.attacked), outcome), (0, 0, 1, 2), expand=False)
