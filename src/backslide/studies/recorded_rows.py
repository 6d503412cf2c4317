"""Recorded results to rows, grading the replies where there are no ready scores."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import repeat
from typing import Any

from backslide.core.errors import UsageError
from backslide.core.model import Reply, Status
from backslide.core.result import POOLED
from backslide.core.rows import Row, rows_from_columns
from backslide.core.task import option_letters
from backslide.core.text import digest, fold, name_key
from backslide.data.choices import first_position, option_letter, read_choices
from backslide.data.columns import Columns
from backslide.data.items import read_references
from backslide.data.logs.log import message_text
from backslide.data.scores import read_scores
from backslide.data.table import as_text
from backslide.grading.answers import AnswerKey, Grade, grade, infer_labels, reference
from backslide.grading.extraction import Extractor


@dataclass(frozen=True)
class Reading:
    """How both sides are read, so that they are read alike."""

    by_id: bool
    regrade: bool
    extractor: Extractor | None = None


def recorded_rows(columns: Columns, model: str, default_suite: str, reading: Reading, *, from_log: bool) -> list[Row]:
    graded = reading.regrade or "score" not in columns
    renamed = {"": default_suite, POOLED: f"{POOLED}-2"}
    suites = [renamed.get(name, name) for name in _texts(columns.optional("suite"))]
    questions = _texts(columns.required("input") if not reading.by_id else columns.if_clear("input"))
    expected = columns.required("expected") if graded else columns.if_clear("expected")
    replies = columns.required("reply") if graded else columns.if_clear("reply")
    replies = [cell if cell is None or isinstance(cell, str) else reply_text(cell) for cell in replies]
    errors = _texts(columns.if_clear("error"))
    items = _items(columns, questions, by_id=reading.by_id)
    grades = (
        graded_replies(columns, suites, questions, replies, errors, reading.extractor)
        if graded
        else ready_scores(columns, from_log)
    )
    answers, statuses, scores, own_rights = zip(*grades, strict=True)
    return rows_from_columns(
        len(items),
        model=repeat(model),
        suite=suites,
        item=items,
        expected=(own or as_text(right) or None for own, right in zip(own_rights, expected, strict=True)),
        reply=replies,
        answer=answers,
        status=statuses,
        score=scores,
        repeat=_repeats(suites, items),
        question=(question or None for question in questions),
        error=(error or None if score is None else None for error, score in zip(errors, scores, strict=True)),
    )


def _repeats(suites: Sequence[str], items: Sequence[str]) -> Iterator[int]:
    if len(set(items)) == len(items):
        yield from repeat(0, len(items))
        return
    seen: dict[tuple[str, str], int] = {}
    for key in zip(suites, items, strict=True):
        seen[key] = number = seen.get(key, -1) + 1
        yield number


Graded = tuple[str | None, Status, float | None, str | None]


def reply_text(cell: Any) -> str:
    """A log may hold an API's whole response, whose token counts must not be taken for the answer."""
    is_message = isinstance(cell, dict) and (cell.keys() & {"choices", "candidates", "role"})
    return message_text(cell) if is_message else as_text(cell)


def _texts(cells: Sequence[Any]) -> list[str]:
    return [""] * len(cells) if cells.count(None) == len(cells) else list(map(as_text, cells))


def _items(columns: Columns, questions: Sequence[str], *, by_id: bool) -> list[str]:
    items = _texts(columns.required("id")) if by_id else [text and digest(fold(text))[:16] for text in questions]
    if not all(items):
        header = columns.header("id" if by_id else "input")
        raise UsageError(
            f"{columns.table.place(items.index(''))} has nothing under {header!r}. Fill it in, or delete the row."
        )
    # A data frame writes the id 7 as 7.0 once any cell of its column is empty.
    if by_id and all(item.endswith(".0") and item[:-2].isdigit() for item in items):
        return [item[:-2] for item in items]
    return items


def ready_scores(columns: Columns, from_log: bool) -> Iterator[Graded]:
    table = columns.table
    scores = read_scores(columns.required("score"), table, columns.header("score"))
    blank = [None] * len(table)
    answers, statuses = (table.cells(name) if from_log else blank for name in ("read_answer", "status"))
    for score, answer, status in zip(scores, answers, statuses, strict=True):
        yield answer or None, Status.ERROR if score is None else Status(status) if status else Status.OK, score, None


def graded_replies(
    columns: Columns,
    suites: Sequence[str],
    questions: Sequence[str],
    replies: Sequence[str | None],
    errors: Sequence[str],
    extractor: Extractor | None,
) -> Iterator[Graded]:
    table = columns.table
    accepted, all_choices = read_references(columns), read_choices(columns)
    first = first_position(columns, all_choices)
    if not all(accepted):
        place = table.place(accepted.index(()))
        raise UsageError(f"{place} has nothing under {columns.header('expected')!r}. Fill it in, or delete the row.")
    by_suite: dict[str, list[str]] = {}
    for suite, answers in zip(suites, accepted, strict=True):
        by_suite.setdefault(suite, []).extend(answers)
    labels = {suite: infer_labels(answers) for suite, answers in by_suite.items()}

    @lru_cache(maxsize=4096)
    def as_labels(suite: str, answers: tuple[str, ...]) -> AnswerKey:
        by_key = {name_key(label): label for label in labels[suite]}
        return AnswerKey(tuple(by_key[name_key(reference(answer))] for answer in answers), labels[suite])

    @lru_cache(maxsize=4096)
    def read(reply: str, key: AnswerKey) -> Grade:
        return grade(Reply(reply), key, extractor)

    for row, (suite, answers, choices, reply) in enumerate(zip(suites, accepted, all_choices, replies, strict=True)):
        if len(choices) > 1:
            letters = tuple(option_letter(reference(answer), choices, table.place(row), first) for answer in answers)
            key = AnswerKey(letters, option_letters(len(choices)), choices)
        else:
            key = as_labels(suite, answers) if labels[suite] else AnswerKey(answers, question=questions[row])
        failed = errors[row] and (not reply or reply.strip().casefold().startswith(("error", "n/a")))
        yield *(Grade(None, Status.ERROR, None) if failed else read(reply or "", key)), key.accepted[0]
