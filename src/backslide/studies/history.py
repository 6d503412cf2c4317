"""`runs` and `report`: what the ledger remembers."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from backslide.core.result import Result, Run
from backslide.ledger.database import open_ledger
from backslide.ledger.runs import list_runs, load_result
from backslide.reports.files import check_outputs, save


def runs() -> list[Run]:
    """The runs in the ledger, newest first."""
    with open_ledger() as ledger:
        return list_runs(ledger)


def report(run: str = "last", *, output: str | Path | Sequence[str | Path] = (), show_replies: bool = False) -> Result:
    """A stored result with its rows. `run` is a run's id, the start or end of one, or `last`."""
    paths = [output] if isinstance(output, str | Path) else output
    check_outputs(paths)
    with open_ledger() as ledger:
        result = load_result(ledger, run)
    if show_replies or result.settings.get("show_replies"):
        result = replace(result, settings={**result.settings, "show_replies": show_replies})
    save(result, *paths)
    return result
