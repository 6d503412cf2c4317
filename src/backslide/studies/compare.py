"""`compare`: asks model versions the same clean and attacked questions."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Unpack

from backslide.config.candidates import make_candidates
from backslide.config.file import Config, load_config
from backslide.config.invocation import invocation
from backslide.config.keywords import Comparing
from backslide.config.options import ModelName, Options
from backslide.core.errors import UsageError
from backslide.core.model import Candidate
from backslide.core.result import Result
from backslide.ledger.database import open_ledger
from backslide.ledger.runs import start_run, store_result
from backslide.reports.files import check_outputs, save
from backslide.runner.progress import Progress
from backslide.runner.runner import Runner
from backslide.studies.cautions import cautions
from backslide.studies.conclusion import conclude, rules_of
from backslide.studies.dry_run import dry_run
from backslide.studies.early import ask_until_settled, planned_rules
from backslide.studies.exam import Exam, inputs_of, load_panels
from backslide.studies.sitting import Sitting, check_batching, plan_of
from backslide.studies.topics import with_flipped_topics
from backslide.studies.transfer import plan_transfer

_SETTINGS = tuple(name for name in Options.model_fields if name != "output")


def compare(
    old: ModelName,
    new: ModelName,
    *newer: ModelName,
    config: str | Path | None = None,
    quiet: bool = False,
    **flags: Unpack[Comparing],
) -> Result:
    """Say whether each version is safe to switch to from the one before, and the last from the first.

    A model is `provider/name`, a short name from the config file, or a function from messages to text. Each keyword is
    the command's flag of that name, such as `data`, `limit`, `stop_early` or `output`; one that is left out comes from
    the config file, or else takes its default.

    Raises `UsageError` for bad input, before any model is loaded, and `BackslideError` if the run cannot finish.
    """
    options = load_config(config, flags)
    panels = load_panels(options)
    check_outputs(options.output, inputs=inputs_of(options, panels))
    candidates = make_candidates([old, new, *newer], options)
    check_batching(candidates, options)
    if flags.get("recipe") and not (options.surrogate or options.adaptive):
        raise UsageError("--recipe needs a model to search on. Add --surrogate MODEL, or --adaptive.")
    result = _run(Exam(panels, candidates, options), candidates, options, Progress(quiet=quiet))
    save(result, *options.output)
    return result


def _run(exam: Exam, candidates: Sequence[Candidate], options: Config, progress: Progress) -> Result:
    names, rules = [candidate.name for candidate in candidates], rules_of(options)
    warnings = cautions(exam.panels, candidates, rules)
    command = invocation(["compare", *(name.partition(" #")[0] for name in names)], options, _SETTINGS)
    transfer = plan_transfer(options, candidates, exam.panels)
    if options.dry_run:
        return dry_run("compare", exam, candidates, options, settings=_SETTINGS, invocation=command, warnings=warnings)
    with open_ledger() as ledger, start_run(ledger, "compare", plan_of(exam, candidates, options), names) as run:
        runner = Runner(ledger, run, progress, options.terms)
        sitting = Sitting(exam, candidates, runner, progress)
        if transfer:
            exam = Exam(transfer.attacked(exam.panels, runner, progress), candidates, options)
            sitting = Sitting(exam, candidates, runner, progress)
            warnings = [*cautions(exam.panels, candidates, rules), *transfer.notes()]
        sitting.announce()
        for warning in warnings:
            if warning.code in ("too-few-items", "biased-attack"):
                progress.say(f"Note: {warning.message}")
        if options.stop_early:
            rules = planned_rules(sitting, rules)
            rows, usage = ask_until_settled(sitting, rules, options.seed)
        else:
            rows, usage = sitting.ask(sitting.queries), sitting.runner.usage
        asked = {(row.suite, row.item) for row in rows}
        result = conclude(
            run,
            rows,
            models=sitting.models(),
            rules=rules,
            suites=tuple(replace(own, items=sum(suite == own.name for suite, _ in asked)) for own in exam.suites()),
            options=options,
            settings=_SETTINGS,
            invocation=command,
            usage=usage,
            judges=exam.judges,
            warnings=[*sitting.warnings(), *warnings],
        )
        result = with_flipped_topics(result, options.seed) if options.topics else result
        store_result(ledger, result)
    return result
