"""`compare`: asks model versions the same clean and attacked questions."""

from dataclasses import replace
from pathlib import Path
from typing import Unpack

from backslide.config.file import Config, load_config
from backslide.config.keywords import Comparing
from backslide.config.options import ModelName, Options
from backslide.core.bulk import in_bulk
from backslide.core.result import Result
from backslide.ledger.runs import store_result
from backslide.reports.files import check_outputs, save
from backslide.runner.progress import Progress
from backslide.runner.running import running
from backslide.studies.cautions import cautions
from backslide.studies.conclusion import check_tolerances, conclude, rules_of
from backslide.studies.disputes import check_disputes_file, save_disputes
from backslide.studies.early import ask_until_settled, planned_rules
from backslide.studies.lineup import line_up
from backslide.studies.proctor import Proctor
from backslide.studies.topics import with_flipped_topics

_SETTINGS = tuple(name for name in Options.model_fields if name != "output")


@in_bulk()
def compare(
    old: ModelName | Path,
    new: ModelName | Path,
    *newer: ModelName | Path,
    config: str | Path | None = None,
    quiet: bool = False,
    **flags: Unpack[Comparing],
) -> Result:
    """Say whether each version is safe to switch to from the one before, and the last from the first.

    A model is `provider/name`, a short name from the config file, a function from messages to text, or a recording's
    path. Each keyword is the command's flag of that name, such as `data`, `limit`, `stop_early` or `output`; one that
    is left out comes from the config file, or else takes its default.

    Raises `UsageError` for bad input, before any model is loaded, and `BackslideError` if the run cannot finish.
    """
    options = load_config(config, flags)
    lineup = line_up([old, new, *newer], options, flags)
    options, panels = lineup.options, lineup.exam.panels
    check_outputs(options.output, inputs=lineup.inputs)
    check_tolerances(flags.get("tolerance"), [panel.suite.name for panel in panels])
    if options.disagreements:
        check_disputes_file(options.disagreements, options.output, lineup.inputs)
    proctor = Proctor(["compare"], lineup, flags, _SETTINGS)
    if options.dry_run:
        result = proctor.dry_run(cautions(panels, lineup.candidates, rules_of(options)))
    else:
        result = _run(proctor, options, Progress(quiet=quiet))
    save(result, *options.output)
    if options.disagreements and not options.dry_run:
        save_disputes(options.disagreements, result, panels)
    return result


def _run(proctor: Proctor, options: Config, progress: Progress) -> Result:
    with running("compare", proctor.plan, proctor.names, progress, options.terms) as runner:
        sitting, notes = proctor.seat(runner, progress)
        exam, rules = sitting.exam, rules_of(options)
        warnings = [*cautions(exam.panels, sitting.candidates, rules), *notes]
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
            runner.run,
            rows,
            models=sitting.models(),
            rules=rules,
            suites=tuple(replace(own, items=sum(suite == own.name for suite, _ in asked)) for own in exam.suites()),
            options=options,
            settings=_SETTINGS,
            invocation=proctor.invocation,
            usage=usage,
            judges=exam.judges,
            warnings=[*sitting.warnings(), *warnings],
        )
        result = with_flipped_topics(result, options.seed) if options.topics else result
        store_result(runner.ledger, result)
    return result
