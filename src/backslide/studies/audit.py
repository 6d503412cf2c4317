"""`audit`: whether rewording a benchmark can change its ranking."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Unpack

from backslide.attacks.paraphrases import CONSTRAINTS
from backslide.config.candidates import make_candidates
from backslide.config.file import Config, load_config_with
from backslide.config.invocation import invocation, own_flags
from backslide.config.keywords import Auditing
from backslide.config.own_options import AuditOptions
from backslide.core.audits import Cycle
from backslide.core.result import Notice, Result, Verdict
from backslide.core.secrets import redact_settings
from backslide.core.text import digest
from backslide.ledger.runs import store_result
from backslide.reports import files
from backslide.reports.summary import summarise
from backslide.runner.progress import Progress
from backslide.runner.running import running
from backslide.stats.guessing import find_guessing
from backslide.stats.statuses import count_statuses, status_warnings
from backslide.studies import audit_saving
from backslide.studies.aim import Aim, Asked
from backslide.studies.arsenal import Arsenal
from backslide.studies.audit_checks import audit_warnings, check_options, check_panels
from backslide.studies.auditor import Auditor, Turn
from backslide.studies.exam import Exam
from backslide.studies.panels import clean_panels, inputs_of
from backslide.studies.paraphraser_training import teachable, train_in_cycles
from backslide.studies.paraphrasing import Paraphraser
from backslide.studies.sitting import Sitting, plan_of
from backslide.suites.probes import Panel
from backslide.suites.task_files import STARTER_TASKS

_SETTINGS = tuple(name for name in Auditing.__annotations__ if name not in ("output", *AuditOptions.model_fields))


def audit(*, config: str | Path | None = None, quiet: bool = False, **flags: Unpack[Auditing]) -> Result:
    """Search for rewordings that move the `target` and spare each `reference`, and say whether the ranking survives.

    The keywords are the command's flags. Raises `UsageError` for bad input, before any model is loaded.
    """
    options, own = load_config_with(AuditOptions, config, flags, _SETTINGS, own_data=False)
    # The config file's recipes are for runs that name no way of rewording, and its repeats are for comparisons.
    by_paraphrase_alone = own.paraphraser and not flags.get("recipe")
    options = options.model_copy(update={"repeat": 1, "recipe": [] if by_paraphrase_alone else options.recipe})
    check_options(options, own)
    panels = clean_panels(options, max(options.shots or [0]), STARTER_TASKS)
    check_panels(panels, own)
    files.check_outputs(options.output, inputs=inputs_of(options, panels))
    if own.save:
        audit_saving.check(own.save, panels, options, each=own.each)
    result, turns = _run(panels, options, own, Progress(quiet=quiet))
    if own.save and result.complete:
        audit_saving.save(own.save, result, panels, [variant for turn in turns for variant in turn.variants])
    files.save(result, *options.output)
    return result


def _run(panels: Sequence[Panel], options: Config, own: AuditOptions, progress: Progress) -> tuple[Result, list[Turn]]:
    named = [*([own.target] if own.target else []), *own.reference]
    everyone = make_candidates([*named, *own.bystander], options)
    rivals = everyone[: len(named)]
    targets = rivals if own.each else rivals[:1]
    aims = [Aim(target, [other for other in rivals if other is not target], everyone, own) for target in targets]
    arsenal, exam = Arsenal(options, targets, panels), Exam(panels, everyone, options)
    paraphraser = Paraphraser(own.paraphraser, options, own.rewordings, arsenal.kit) if own.paraphraser else None
    if paraphraser:
        arsenal.kit.check(CONSTRAINTS, has_translator=False)
        if own.train:
            teachable(paraphraser)
    writers = [paraphraser.writer.candidate] if paraphraser else []
    settings = options.recorded(_SETTINGS) | redact_settings(dict(own))
    plan = digest(plan_of(exam, everyone, options), arsenal.queries, arsenal.names, own_flags(own, without="save"))
    with running("audit", plan, [model.name for model in everyone], progress, options.terms) as runner:
        sitting = Sitting(exam, everyone, runner, progress)
        arsenal.connect(sitting.runner)
        cycles: list[Cycle] = []
        try:
            for writer in writers:
                sitting.runner.check(writer, [])
            auditor = Auditor(sitting, arsenal, options.alpha)
            items = auditor.originals()
            if paraphraser and own.train:
                items, training = _halves(items, panels)
                cycles, last = train_in_cycles(auditor, aims[0], paraphraser, training, items, options.seed)
                turns = [last]
            else:
                turns = [auditor.turn(aim, items, paraphraser) for aim in aims]
            unselected, unselected_rows = auditor.unselected(aims[0], items, paraphraser)
        finally:
            sitting.close()
            arsenal.close()
        clean = [item.baseline[model.name] for model in everyone for item in items]
        rows = [*clean, *(row for turn in turns for row in turn.rows), *unselected_rows]
        statuses, audits = count_statuses(rows), tuple(turn.audit for turn in turns)
        replies = [sitting.runner.replies_of(model) for model in (*everyone, *writers)]
        failures = [sum(bool(reply.error) for reply in own) for own in replies]
        failed = f"{sum(failures):,} queries failed, and count as edits that did not work."
        result = Result(
            command="audit",
            run=runner.run.id,
            verdict=Verdict.FINISHED,
            complete=all(2 * failed <= len(own) for failed, own in zip(failures, replies, strict=True)),
            audits=audits,
            gap=None if own.each else audits[0].gap,
            unselected=unselected,
            cycles=tuple(cycles),
            usage=sitting.runner.usage,
            warnings=(
                *status_warnings(rows, statuses),
                *find_guessing(clean, has_drop_rates=False).warnings,
                *sitting.warnings(),
                *[Notice("failed-queries", failed)] * any(failures),
                *audit_warnings(audits, unselected, cycles, arsenal.recipes, items),
                *(warning for panel in panels for warning in panel.suite.warnings),
            ),
            models=tuple(replace(info, statuses=statuses[info.name]) for info in sitting.models()),
            suites=exam.suites(),
            settings=settings,
            invocation=invocation(["audit", *own_flags(own)], options, _SETTINGS),
            started=runner.run.started,
            rows=rows,
        )
        result = replace(result, summary=summarise(result))
        store_result(runner.ledger, result)
    return result, turns


def _halves(items: Sequence[Asked], panels: Sequence[Panel]) -> tuple[list[Asked], list[Asked]]:
    """Each suite's first half is held out, since `compare` gives the start of a sample the prompts that it had here."""
    first = {id(item) for panel in panels for item in panel.items[: len(panel.items) // 2]}
    held_out = [item for item in items if id(item.query.probe.item) in first]
    return held_out, [item for item in items if id(item.query.probe.item) not in first]
