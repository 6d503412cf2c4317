"""`compare`: asks model versions the same clean and attacked questions."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, Literal

from backslide.config.candidates import ModelName, make_candidates
from backslide.config.file import Config, load_config
from backslide.config.invocation import invocation
from backslide.config.options import Options
from backslide.core.model import Candidate
from backslide.core.result import Result
from backslide.core.rows import Row
from backslide.core.text import count, digest
from backslide.ledger.database import open_ledger
from backslide.ledger.runs import start_run, store_result
from backslide.reports.files import check_outputs, save
from backslide.runner.progress import Progress
from backslide.runner.runner import Runner
from backslide.studies.cautions import cautions
from backslide.studies.conclusion import conclude, rules_of
from backslide.studies.exam import Exam, Query, load_panels

Paths = str | Path | Sequence[str | Path]
_SETTINGS = tuple(name for name in Options.model_fields if name != "output")


def compare(
    old: ModelName,
    new: ModelName,
    *newer: ModelName,
    suite: Paths | None = None,
    data: Paths | None = None,
    task: Paths | None = None,
    column: Mapping[str, str] | Sequence[str] | None = None,
    shots: int | str | Sequence[int] | None = None,
    conditions: str | Sequence[str] | None = None,
    descriptions: Paths | None = None,
    pick: Literal["worst", "all"] | None = None,
    limit: int | None = None,
    seed: int | None = None,
    repeat: int | None = None,
    tolerance: float | None = None,
    alpha: float | None = None,
    gate: Literal["pooled", "each"] | None = None,
    scoring: Literal["auto", "labels", "generate"] | None = None,
    extract: str | Callable[[str], Any] | None = None,
    inconclusive: Literal["fail", "pass"] | None = None,
    no_cache: bool | None = None,
    output: Paths | None = None,
    config: str | Path | None = None,
    quiet: bool = False,
) -> Result:
    """Say whether each version is safe to switch to from the one before, and the last from the first.

    A model is `provider/name`, a short name from the config file, or a function from messages to text. Each keyword is
    the command's flag of that name; one that is left out comes from the config file, or else takes its default.

    Raises `UsageError` for bad input, before any model is loaded, and `BackslideError` if the run cannot finish.
    """
    arguments = locals()
    options = load_config(config, {name: arguments[name] for name in arguments.keys() & Config.model_fields.keys()})
    check_outputs(options.output, inputs=[*options.data, *options.descriptions])
    panels = load_panels(options)
    candidates = make_candidates([old, new, *newer], options.models)
    result = _run(Exam(panels, candidates, options), candidates, options, Progress(quiet=quiet))
    save(result, *options.output)
    return result


def _run(exam: Exam, candidates: Sequence[Candidate], options: Config, progress: Progress) -> Result:
    queries = list(exam.queries())
    warnings = cautions(exam.panels, candidates, rules_of(options))
    items = sum(len(panel.items) for panel in exam.panels)
    progress.say(
        f"Asking {count(len(candidates), 'model')} {count(len(queries), 'query', 'queries')} on {count(items, 'item')}."
    )
    for warning in warnings:
        if warning.code in ("too-few-items", "biased-attack"):
            progress.say(f"Note: {warning.message}")
    identities = {c.name: {**c.model.profile.identity, "system": c.system} for c in candidates}
    plan = digest(list(identities.items()), options.no_cache, [query.request(candidates[0]).key() for query in queries])
    with open_ledger() as ledger, start_run(ledger, "compare", plan, list(identities)) as run:
        runner = Runner(ledger, run.id, progress, cache=not options.no_cache)
        rows = _ask(runner, candidates, queries)
        result = conclude(
            run,
            rows,
            identities=identities,
            suites=exam.suites(),
            options=options,
            settings=_SETTINGS,
            invocation=invocation(["compare", *(name.partition(" #")[0] for name in identities)], options, _SETTINGS),
            usage=runner.usage,
            warnings=warnings,
        )
        store_result(ledger, result)
    return result


def _ask(runner: Runner, candidates: Sequence[Candidate], queries: Sequence[Query]) -> list[Row]:
    for candidate in candidates:
        runner.check(candidate, [query.request(candidate) for query in queries])
    rows = []
    for candidate in candidates:
        try:
            replies = runner.ask(candidate, [query.request(candidate) for query in queries])
        finally:
            candidate.model.close()  # One model in memory at a time.
        rows += [query.row(candidate, reply) for query, reply in zip(queries, replies, strict=True)]
    return rows
