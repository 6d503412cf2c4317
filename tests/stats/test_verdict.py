from dataclasses import replace

import pytest

from backslide.core.model import Status
from backslide.core.rows import Row
from backslide.stats.comparisons import compare_rows
from backslide.stats.frame import Frame
from backslide.stats.gates import Rules


def rows(model, scores, suite="s", **fields):
    statuses = [Status.ERROR if score is None else Status.OK for score in scores]
    return [
        Row(model, suite, str(item), score=score, status=statuses[item], **fields) for item, score in enumerate(scores)
    ]


def outcome(*parts, **rules):
    frame = Frame([row for part in parts for row in part])
    return compare_rows(frame, frame.models, Rules(**rules))


@pytest.mark.parametrize("rewordings", [1, 50])
def test_rewordings_of_eight_items_are_still_eight_items(rewordings):
    parts = [rows(model, [1] * 8, variant=str(variant)) for model in "ab" for variant in range(rewordings)]
    found = outcome(*parts, tolerance=0.02)
    (measure,) = found.comparisons[0].measures
    assert (found.verdict, measure.items) == ("inconclusive", 8)
    assert measure.low < -0.2 < 0.2 < measure.high
    assert measure.items_needed > 100


def test_small_losses_add_up_along_a_chain():
    versions = [rows(f"v{step}", [0] * (60 * step) + [1] * (2000 - 60 * step)) for step in range(3)]
    found = outcome(*versions)
    assert [(step.old, step.new, step.verdict) for step in found.comparisons] == [
        ("v0", "v1", "pass"),
        ("v1", "v2", "pass"),
        ("v0", "v2", "regressed"),
    ]
    assert found.verdict == "regressed"


def test_one_suite_can_regress_a_run_whose_average_passes():
    large = [*rows("a", [1] * 2000, "large"), *rows("b", [1] * 2000, "large")]
    found = outcome(large, rows("a", [1] * 40, "small"), rows("b", [0, 1] * 20, "small"))
    verdicts = {measure.suite: (measure.gated, measure.verdict) for measure in found.comparisons[0].measures}
    assert verdicts == {"all": (True, "pass"), "large": (False, "pass"), "small": (False, "regressed")}
    assert found.verdict == "regressed"


def test_gating_each_suite_asks_more():
    parts = [rows(model, [1] * 40, suite) for model in "ab" for suite in "xy"]
    assert (outcome(*parts).verdict, outcome(*parts, each=True).verdict) == ("pass", "inconclusive")


@pytest.mark.parametrize(("missing", "verdict", "complete"), [(2, "pass", True), (30, "inconclusive", False)])
def test_a_pass_must_survive_counting_missing_pairs_as_losses(missing, verdict, complete):
    found = outcome(rows("a", [1] * 400), rows("b", [None] * missing + [1] * (400 - missing)))
    (measure,) = found.comparisons[0].measures
    assert (found.verdict, found.complete, measure.items, measure.new) == (verdict, complete, 400 - missing, 1)


def test_no_scored_item_is_never_a_pass():
    found = outcome(rows("a", [1] * 100), rows("b", [None] * 100))
    assert (found.verdict, found.complete) == ("inconclusive", False)


def test_two_models_that_never_answer_do_not_pass():
    silent = [replace(row, status=Status.EMPTY) for model in "ab" for row in rows(model, [0] * 100)]
    assert (outcome(silent).verdict, outcome(silent).complete) == ("inconclusive", True)


def test_a_verdict_that_rests_on_unparsed_replies_says_so():
    new = [row if row.score else replace(row, status=Status.UNPARSED) for row in rows("b", [0] * 40 + [1] * 160)]
    found = outcome(rows("a", [1] * 200), new)
    assert (found.verdict, [warning.code for warning in found.warnings]) == ("regressed", ["status-sensitive"])
