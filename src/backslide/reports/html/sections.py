"""The sections that show a result's figures."""

from itertools import groupby

from backslide.core.result import Result, Verdict
from backslide.reports import attack_wording
from backslide.reports.edits import changed_spans
from backslide.reports.findings import findings
from backslide.reports.html import charts
from backslide.reports.html.section import Section
from backslide.reports.wording import allowed, has_rivals, task_cells

_MOST_CHARTS = 24
_MOST_PLOTTED_MEASURES = 40


def estimates(result: Result) -> Section | None:
    return Section("estimates", "What it would take") if result.estimates else None


def attacks(result: Result) -> Section | None:
    content = {"wording": attack_wording, "spans": changed_spans}
    return Section("attacks", "What each attack achieved", content) if result.attacks else None


def measures(result: Result) -> Section | None:
    steps = []
    for step in result.comparisons:
        telling = sorted(step.measures, key=lambda m: (not m.gated, m.verdict is not Verdict.REGRESSED, m.delta or 0))
        plotted = [measure for measure in step.measures if measure in telling[:_MOST_PLOTTED_MEASURES]]
        steps.append((step, charts.forest(plotted, [allowed(result, m.suite) for m in plotted]), len(plotted)))
    return Section("measures", "Each measure against the tolerance", {"steps": steps}) if steps else None


def tables(result: Result) -> list[Section]:
    return [Section("findings", table.title, {"table": table}) for table in findings(result)]


def chain(result: Result) -> Section | None:
    if len(result.comparisons) < 2 or has_rivals(result):
        return None
    return Section("chain", "Version by version", {"chart": charts.chain(result)})


def grid(result: Result) -> Section | None:
    suites = list(dict.fromkeys(cell.suite for cell in task_cells(result)))
    maps = {suite: charts.heat_map(result, suite) for suite in suites[:_MOST_CHARTS]}
    return Section("grid", "Score under each kind of attack", {"maps": maps, "suites": len(suites)}) if maps else None


def breakdowns(result: Result) -> Section | None:
    groups = [
        list(group) for _, group in groupby(result.breakdowns, key=lambda entry: (entry.suite, entry.part, entry.by))
    ]
    tables = [(entries, [{piece.name: piece for piece in entry.slices} for entry in entries]) for entries in groups]
    return Section("breakdowns", "By attack and surrogate", {"tables": tables}) if tables else None


def replies(result: Result) -> Section | None:
    return Section("replies", "How the replies ended") if any(model.statuses for model in result.models) else None


def provenance(result: Result) -> Section:
    return Section("provenance", "What was run")
