"""A probe again, with other text in some of its parts."""

from collections.abc import Mapping
from dataclasses import replace

from backslide.core.conditions import Condition
from backslide.core.items import Fields, Item
from backslide.core.rows import Edit
from backslide.core.task import Task
from backslide.suites.probe import Probe
from backslide.suites.probes import with_subject


def part_fields(probe: Probe, part: str) -> Fields:
    """The clean text of the `description`, the `demonstrations` or the `question`."""
    if part == "demonstrations":
        shown = enumerate(probe.demonstrations)
        return {f"{number} {name}": text for number, item in shown for name, text in item.fields.items()}
    return probe.item.fields if part == "question" else {"text": probe.description}


def demonstration_fields(fields: Fields, number: int, item: Item) -> Fields:
    return {name: fields[f"{number} {name}"] for name in item.fields}


def rewritten(probe: Probe, task: Task, attacked: Mapping[str, Fields]) -> Probe:
    """The parts that `attacked` does not name are clean."""
    texts = {
        part: attacked.get(part) or part_fields(probe, part) for part in ("description", "demonstrations", "question")
    }
    clean, edited = (with_subject(text, probe.item) for text in (probe.description, texts["description"]["text"]))
    description = Edit("description", clean, edited)
    shown = [
        Edit("demonstrations", task.question(item, item.fields), task.question(item, own))
        for number, item in enumerate(probe.demonstrations)
        for own in [demonstration_fields(texts["demonstrations"], number, item)]
    ]
    question = Edit("question", probe.question, task.question(probe.item, texts["question"]))
    worked = [(edit.attacked, item.expected) for edit, item in zip(shown, probe.demonstrations, strict=True)]
    flags = ("description" in attacked, "demonstrations" in attacked if probe.shots else None, "question" in attacked)
    return replace(
        probe,
        condition=Condition(*flags),
        prompt=task.prompt(description.attacked, worked, question.attacked),
        edits=tuple(edit for edit in (description, *shown, question) if edit.original != edit.attacked),
        tags=probe.item.tags,
    )
