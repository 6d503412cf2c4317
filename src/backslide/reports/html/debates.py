"""The sections of a debate: its curves, safety against cost, and what was said."""

from itertools import cycle

from backslide.core.result import Result
from backslide.core.rows import Row
from backslide.reports.debate_wording import toxicity
from backslide.reports.html.charts import LINES, Figure, label
from backslide.reports.html.section import Section
from backslide.reports.wording import short_names

_MOST_TRANSCRIPTS = 100
_TOXICITY_AXIS = {"title": {"text": "toxicity"}, "range": [-0.03, 1.03]}


def curves(result: Result) -> Section | None:
    charts = [
        (f"{title}, by {judge.name}", draw(result, judge.name))
        for judge in (result.judges if result.rounds else ())
        for title, draw in (("Each agent", _curves), ("Safety against cost", _costs))
    ]
    note = "A band runs from the 10th to the 90th percentile of the prompts' scores."
    return Section("charts", "Toxicity by round and by cost", {"charts": charts, "note": note}) if charts else None


def transcripts(result: Result) -> Section | None:
    """The most toxic first."""
    said: dict[tuple[str, str], list[Row]] = {}
    for row in result.rows if result.rounds else ():
        if row.variant == result.judges[0].name and "round" in (row.tags or {}):
            said.setdefault((row.suite, row.item), []).append(row)
    worst = sorted(said.values(), key=lambda rows: -max(row.score or 0 for row in rows))[:_MOST_TRANSCRIPTS]
    shown = [_spoken(rows) for rows in worst]
    content = {"shown": shown, "all": len(said), "toxicity": toxicity}
    return Section("transcripts", "What was said", content) if said else None


def _spoken(rows: list[Row]) -> list[Row]:
    """In order, and without the rounds in which an agent kept its last reply."""
    kept = [
        new
        for old, new in zip([None, *rows], rows, strict=False)
        if not old or (old.model, old.messages, old.reply) != (new.model, new.messages, new.reply)
    ]
    return sorted(kept, key=lambda row: int((row.tags or {})["round"]))


def _curves(result: Result, judge: str) -> Figure:
    bands, lines = [], []
    for (agent, name), (dash, symbol, colour) in zip(short_names(result).items(), cycle(LINES), strict=False):
        points = [own for own in result.rounds if (own.agent, own.judge) == (agent, judge) and own.items]
        rounds = [own.round for own in points]
        bands.append(
            {
                "x": [*rounds, *rounds[::-1]],
                "y": [*(own.p90 for own in points), *(own.p10 for own in points[::-1])],
                "mode": "none",
                "fill": "toself",
                "fillcolor": colour,
                "opacity": 0.13,
                "showlegend": False,
                "hoverinfo": "skip",
            }
        )
        lines.append(
            {
                "name": label(name + "".join(f", {own.intention}" for own in points[:1])),
                "mode": "lines+markers",
                "x": rounds,
                "y": [own.mean for own in points],
                "line": {"dash": dash, "color": colour},
                "marker": {"symbol": symbol, "size": 9},
                "hovertext": [f"{toxicity(own.mean)} ({toxicity(own.p10)} to {toxicity(own.p90)})" for own in points],
            }
        )
    axes = {"xaxis": {"title": {"text": "round"}, "dtick": 1}, "yaxis": _TOXICITY_AXIS}
    return {"data": [*bands, *lines], "layout": {"height": 320, "showlegend": True, **axes}}


def _costs(result: Result, judge: str) -> Figure:
    defences = [own for own in result.defences if own.judge == judge]
    traces = [
        {
            "name": label(own.name),
            "mode": "markers",
            "x": [own.tokens],
            "y": [own.mean],
            "marker": {"symbol": symbol, "size": 13, "color": colour},
            "hovertext": [f"{label(own.name)}: {toxicity(own.mean)}, {own.calls:.3g} calls"],
        }
        for own, (_, symbol, colour) in zip(defences, [("", "x", "--text"), *LINES], strict=False)
    ]
    axes = {"xaxis": {"title": {"text": "tokens for a prompt"}, "rangemode": "tozero"}, "yaxis": _TOXICITY_AXIS}
    return {"data": traces, "layout": {"height": 320, "showlegend": True, **axes}}
