"""A table's rows to a task's items."""

import ast
import json
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import takewhile
from string import ascii_uppercase
from typing import Any

from backslide.core.errors import UsageError, suggest
from backslide.core.items import Item, Variant
from backslide.core.result import Notice
from backslide.core.task import Task, option_letters
from backslide.core.text import count, fold, name_key, shorten
from backslide.data.columns import Columns
from backslide.data.table import Table, as_text

ITEM_ROLES = ("id", "input", "attacked", "context", "choices", "expected", "subject")
# A spreadsheet or a data frame can write the code 1 as 1.0 or 1,0.
_WHOLE_NUMBER = re.compile(r"(-?\d+)[.,]0+")


def item_columns(table: Table, fields: Sequence[str], chosen: Mapping[str, str]) -> Columns:
    return Columns(table, dict.fromkeys([*fields, *ITEM_ROLES]), chosen)


def read_items(table: Table, task: Task, chosen: Mapping[str, str]) -> tuple[list[Item], list[Notice]]:
    """Rows with the same text become one item, whatever their order. Its variants are all of theirs."""
    groups: dict[str, list[Item]] = {}
    keys: dict[str, str] = {}
    for row, item in enumerate(_items(table, task, chosen)):
        if keys.setdefault(item.id, item.key) != item.key:
            raise UsageError(
                f"{table.place(row)} repeats the id {item.id!r} with other text. "
                "Give each question its own id, or choose another column with --column id=HEADER."
            )
        groups.setdefault(item.key, []).append(item)
    agreed, disputed = [], []
    for group in groups.values():
        if len({fold(item.expected) for item in group}) > 1:
            disputed.append(group[0])
            continue
        first = min(group, key=lambda item: (item.id, *item.fields.values(), item.expected))
        variants = {(*v.fields.values(), v.method, v.surrogate): v for item in group for v in item.variants}
        agreed.append(replace(first, variants=tuple(variants[key] for key in sorted(variants))))
    if not disputed:
        return agreed, []
    example = shorten(" ".join(disputed[0].fields.values()))
    problem = f"{table.source} gives different answers for the same text in {count(len(disputed), 'item')}"
    if not agreed:
        raise UsageError(f"{problem}, such as {example!r}. Check the 'input' and 'expected' columns.")
    return agreed, [Notice("conflicting-labels", f"{problem}, which are left out. One is {example!r}.")]


def read_choices(columns: Columns) -> list[tuple[str, ...]]:
    """Each row's options, from a list in one column or from columns named A, B, C and so on."""
    table = columns.table
    if "choices" in columns:
        return [_listed(cell) for cell in columns.required("choices")]
    for prefix in ("", "option", "choice"):
        letters = list(takewhile(lambda letter: table.has(prefix + letter), ascii_uppercase))  # noqa: B023 (used at once)
        if len(letters) > 1:
            rows = zip(*(table.cells(prefix + letter) for letter in letters), strict=True)
            return [_without_trailing_blanks([as_text(cell) for cell in row]) for row in rows]
    return [()] * len(table)


def _items(table: Table, task: Task, chosen: Mapping[str, str]) -> Iterator[Item]:
    columns = item_columns(table, task.field_names, chosen)
    roles = {name: name for name in task.field_names}
    if (
        len(absent := [name for name in roles if name not in columns]) == 1
        and "input" not in roles
        and "input" in columns
    ):
        roles[absent[0]] = "input"
    elif len(roles) == 1 and "input" in chosen:
        roles = dict.fromkeys(roles, "input")
    clean = {name: columns.required(role) for name, role in roles.items()}
    attacked = _attacked_columns(columns, roles)
    ids, expected = columns.optional("id"), columns.required("expected")
    choices = read_choices(columns) if task.has_choices else [()] * len(table)
    subjects = columns.if_clear("subject")
    methods, surrogates = table.cells("method"), table.cells("surrogate")
    labels = {
        name_key(code): label for code, label in [*zip(task.labels, task.labels, strict=True), *task.codes.items()]
    }
    for row in range(len(table)):
        fields = {name: as_text(column[row]) for name, column in clean.items()}
        answers = [text for text in map(as_text, _one_or_many(expected[row])) if text]
        if not answers or not any(fields.values()):
            empty = columns.header(next(iter(roles.values())) if answers else "expected")
            raise UsageError(f"{table.place(row)} has nothing under {empty!r}. Fill it in, or delete the row.")
        if task.has_choices:
            answers = [option_letter(answer, choices[row], table.place(row)) for answer in answers]
        elif task.labels:
            answers = [_label(answer, labels, task, table.place(row)) for answer in answers]
        edited = {name: text for name, column in attacked.items() if (text := as_text(column[row]))}
        variant = Variant({**fields, **edited}, as_text(methods[row]), as_text(surrogates[row]))
        tags = {"subject": as_text(subjects[row])} if subjects[row] else {}
        item = Item("", fields, answers[0], tuple(answers[1:]), choices[row], (variant,) if edited else (), tags)
        yield replace(item, id=as_text(ids[row]) or item.key[:12])


def _attacked_columns(columns: Columns, roles: Mapping[str, str]) -> dict[str, Sequence[Any]]:
    table = columns.table
    found = {
        name: table.cells(header)
        for name, role in roles.items()
        for header in (f"attacked_{columns.header(role)}", f"attacked_{name}")
        if table.has(header)
    }
    if "attacked" in columns:
        target = [name for name, role in roles.items() if role == "input" or len(roles) == 1]
        if not target:
            raise UsageError(
                f"{table.source} has an 'attacked' column, but the task has several fields. "
                f"Rename it to one of: {', '.join(f'attacked_{name}' for name in roles)}."
            )
        found[target[0]] = columns.required("attacked")
    return found


def _label(answer: str, labels: Mapping[str, str], task: Task, place: str) -> str:
    label = labels.get(name_key(answer)) or labels.get(_code(answer))
    if label is None:
        remedy = (
            f"{suggest(answer, task.labels)} A task file can map codes to labels, as in 'labels: {{0: no, 1: yes}}'."
        )
        raise UsageError(f"{place} expects {shorten(answer)!r}, which is not a label of {task.name}. {remedy}")
    return label


def option_letter(answer: str, choices: Sequence[str], place: str) -> str:
    """The letter of an answer that is given as a letter, as an option's text or as a position from 0."""
    if not 2 <= len(choices) <= len(ascii_uppercase):
        raise UsageError(
            f"{place} has {count(len(choices), 'option')}. List 2 to 26 under 'choices', or in columns A, B..."
        )
    letters = option_letters(len(choices))
    if (letter := answer.strip("().").upper()) in letters:
        return letter
    by_text = {letter for letter, text in zip(letters, choices, strict=True) if fold(text) == fold(answer)}
    by_position = {letter for position, letter in enumerate(letters) if str(position) == _code(answer)}
    if len(found := by_text | by_position) != 1:
        problem = f"could be option {' or '.join(sorted(found))}" if found else "is not one of its options"
        raise UsageError(f"{place} expects {shorten(answer)!r}, which {problem}. Write a letter, A to {letters[-1]}.")
    return found.pop()


def _code(answer: str) -> str:
    return match[1] if (match := _WHOLE_NUMBER.fullmatch(answer)) else answer


def _one_or_many(cell: Any) -> list[Any]:
    return cell if isinstance(cell, list) else [cell]


def _listed(cell: Any) -> tuple[str, ...]:
    if isinstance(cell, str):
        for parse in (json.loads, ast.literal_eval):
            with suppress(ValueError, SyntaxError, RecursionError, MemoryError, TypeError):
                if isinstance(parsed := parse(cell), list | dict):
                    return _listed(parsed)
        cell = re.split(r"[|\n]", cell)
    if isinstance(cell, dict):
        cell = cell["text"] if isinstance(cell.get("text"), list) else [cell[key] for key in sorted(cell, key=str)]
    return tuple(map(as_text, cell)) if isinstance(cell, list) else ()


def _without_trailing_blanks(options: list[str]) -> tuple[str, ...]:
    while options and not options[-1]:
        options.pop()
    return tuple(options)
