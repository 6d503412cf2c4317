"""Decides how recorded results are paired and scored, and doubts a column that only looks like a score."""

from collections.abc import Mapping, Sequence

from backslide.core.errors import UsageError
from backslide.core.model import Status
from backslide.core.text import fold, name_key
from backslide.data.columns import Columns
from backslide.data.items import read_references
from backslide.data.table import as_text
from backslide.grading.answers import infer_labels, reference
from backslide.grading.extraction import Extractor
from backslide.grading.numbers import as_number
from backslide.studies.recorded_rows import Reading, graded_replies, ready_scores, reply_text

_SAMPLE, _FEWEST_TO_JUDGE, _MOST_DISAGREEMENT = 200, 10, 0.25


def plan_reading(tables: Sequence[Columns], chosen: Mapping[str, str], extractor: Extractor | None) -> Reading:
    """Ready scores are used unless one side lacks them or the user has asked for grading."""
    by_id = all("id" in columns for columns in tables)
    for columns in tables:
        if not by_id and "input" not in columns:
            lacking = next(own for own in tables if "id" not in own)
            raise lacking.absent("id", "Items pair by id or by input text, never by position.")
        if "score" not in columns and not ("reply" in columns and "expected" in columns):
            role = "expected" if "reply" in columns else "reply" if "expected" in columns else "score"
            raise columns.absent(role, "It needs a score, or a reply and what was expected.")
    gradable = all("reply" in columns and "expected" in columns for columns in tables)
    asked = extractor is not None or (
        "score" not in chosen and bool(chosen.keys() & {"reply", "expected"}) and gradable
    )
    return Reading(by_id, asked or (gradable and any("score" not in columns for columns in tables)), extractor)


def check_scores(columns: Columns, reading: Reading) -> None:
    """A column that only looks like a score may be a confidence, a status or the right answer."""
    if reading.regrade or not (columns.is_clear("score") and columns.is_clear("reply")):
        return
    sample = columns.select(range(0, len(columns.table), len(columns.table) // _SAMPLE + 1))
    header, replies = sample.header("score"), [reply_text(cell) for cell in sample.required("reply")]
    if not sample.is_clear("expected"):
        words = {fold(text).strip(".") for text in (*map(as_text, sample.required("score")), *replies)}
        if name_key(header) == "correct" and words in ({"yes", "no"}, {"true", "false"}):
            raise UsageError(
                f"In {sample.table.source}, {header!r} could be the score or the right answer. "
                f"Say which, with --column score={header} or --column expected={header}."
            )
        return
    references = [own[0] if own else "" for own in read_references(sample)]
    # Free text may well have been scored by a judge, which the answer reader cannot second-guess.
    if not all(references) or not (infer_labels(references) or all(map(as_number, map(reference, references)))):
        return
    blank = [""] * len(replies)
    both = zip(ready_scores(sample, False), graded_replies(sample, blank, blank, replies, blank, None), strict=True)
    gaps = [abs(a[2] - b[2]) for a, b in both if a[2] is not None and b[2] is not None and b[1] is Status.OK]
    if len(gaps) >= _FEWEST_TO_JUDGE and (share := sum(gap > 0.5 for gap in gaps) / len(gaps)) > _MOST_DISAGREEMENT:
        raise UsageError(
            f"In {sample.table.source}, {header!r} disagrees with the replies in {share:.0%} of rows, so it may not be "
            f"a score. Use it with --column score={header}, or grade them with --column reply={sample.header('reply')}."
        )


def describe_reading(columns: Columns, reading: Reading) -> str:
    if reading.regrade or "score" not in columns:
        return f"{columns.header('reply')!r} graded against {columns.header('expected')!r}"
    return f"scores from {columns.header('score')!r}"
