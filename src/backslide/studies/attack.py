"""`attack`: searches for edits that make a model answer wrongly."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Literal, Unpack

from backslide.attacks.jailbreaks.recipes import Jailbreak
from backslide.config.candidates import make_candidates
from backslide.config.file import Config, load_config
from backslide.config.invocation import invocation
from backslide.config.keywords import Attacking
from backslide.config.options import ModelName
from backslide.config.recipes import make_recipes
from backslide.core.errors import UsageError, suggest
from backslide.core.kinds import Kind
from backslide.core.result import Notice, Result, Verdict
from backslide.core.text import digest
from backslide.ledger.runs import store_result
from backslide.reports import files
from backslide.reports.summary import summarise
from backslide.runner.progress import Progress
from backslide.runner.running import running
from backslide.stats.guessing import find_guessing
from backslide.stats.statuses import count_statuses, status_warnings
from backslide.studies.arsenal import Arsenal
from backslide.studies.attack_trial import Trial, run_trial
from backslide.studies.attacker import Attacker
from backslide.studies.exam import Exam
from backslide.studies.jailbreak_trial import run_jailbreak_trial
from backslide.studies.panels import clean_panels, inputs_of
from backslide.studies.sitting import Sitting, plan_of
from backslide.suites.probes import Panel, plain_only
from backslide.suites.rewriting import rewritten
from backslide.suites.task_files import STARTER_TASKS

_SETTINGS = tuple(name for name in Attacking.__annotations__ if name != "output")
_PARTS = {"question": "question", "description": "description", "demos": "demonstrations"}
_USUAL_SHOTS = 3
_FEWEST_TO_SPLIT = 4


def attack(
    model: ModelName,
    *,
    part: Literal["question", "description", "demos"] = "question",
    save: str | Path | None = None,
    config: str | Path | None = None,
    quiet: bool = False,
    **flags: Unpack[Attacking],
) -> Result:
    """Search for edits of one part of each query that make the model answer wrongly.

    `recipe` is a built-in recipe's name, a `Recipe`, or a list of them. `save` names a `.jsonl` file for the frozen
    variants. The other keywords are the command's flags. Raises `UsageError` for bad input, before any model is loaded.
    """
    options = load_config(config, flags)
    if part not in _PARTS:
        raise UsageError(f"Unknown part {part!r}. {suggest(str(part), _PARTS)}")
    if not options.recipe:
        raise UsageError("Name a recipe, as in --recipe deepwordbug. 'backslide attack --help' lists them.")
    if save is not None and part == "demos" and len(options.recipe) > 1:
        raise UsageError("A file holds one set of demonstrations for each item. Save each recipe's by itself.")
    panels = _clean_panels(options, _PARTS[part])
    files.check_outputs(options.output, inputs=inputs_of(options, panels))
    if save is not None:
        files.check_saving(save, options.output, inputs=inputs_of(options, panels))
    result, trials = _run(
        model, panels, _PARTS[part], options, ["--part", part] * (part != "question"), Progress(quiet=quiet)
    )
    if save is not None and result.complete:
        files.save_lines(save, [variant for trial in trials for variant in trial.variants])
    files.save(result, *options.output)
    return result


def _run(
    model: ModelName, panels: Sequence[Panel], part: str, options: Config, flags: list[str], progress: Progress
) -> tuple[Result, list[Trial]]:
    (candidate,) = candidates = make_candidates([model], options)
    arsenal, exam = (
        Arsenal(options, candidates, panels),
        Exam(panels, candidates, options.model_copy(update={"repeat": 1})),
    )
    plan = digest(
        plan_of(exam, candidates, options),
        part,
        arsenal.queries,
        arsenal.names,
    )
    with running("attack", plan, [candidate.name], progress, options.terms) as runner:
        sitting = Sitting(exam, candidates, runner, progress)
        arsenal.connect(sitting.runner)
        try:
            attacker = Attacker(sitting, candidate, arsenal)
            clean = sitting.ask(sitting.queries, keep_loaded=True)[: len(sitting.queries)]
            asked = list(zip(sitting.queries, clean, strict=True))
            by_panel = [(p.suite.task.kind, [pair for pair in asked if pair[0].panel is p]) for p in panels]
            trials = [
                run_trial(sitting, attacker, arsenal, recipe, part, own)
                for recipe in arsenal.recipes
                for kind, own in by_panel
                if kind is Kind.TASK
            ]
            trials += [
                run_jailbreak_trial(sitting, arsenal, recipe, own)
                for recipe in arsenal.jailbreaks
                for kind, own in by_panel
                if kind is Kind.JAILBREAK
            ]
        finally:
            sitting.close()
            arsenal.close()
        rows = [*clean, *(row for trial in trials for row in trial.rows)]
        statuses = count_statuses(rows)
        failures = [reply for reply in sitting.runner.replies_of(candidate) if reply.error]
        result = Result(
            command="attack",
            run=runner.run.id,
            verdict=Verdict.FINISHED,
            complete=2 * len(failures) <= len(sitting.runner.replies_of(candidate))
            and all(2 * trial.attack.items >= len(trial.rows) for trial in trials),
            attacks=tuple(trial.attack for trial in trials),
            judges=exam.judges,
            usage=sitting.runner.usage,
            warnings=(
                *status_warnings(rows, statuses),
                *find_guessing(clean).warnings,
                *sitting.warnings(),
                *(note for trial in trials for note in trial.warnings),
                *_notes(arsenal, exam, len(failures)),
                *(warning for panel in panels for warning in panel.suite.warnings),
            ),
            models=tuple(replace(info, statuses=statuses[info.name]) for info in sitting.models()),
            suites=exam.suites(),
            settings=options.recorded(_SETTINGS),
            invocation=invocation(["attack", candidate.name, *flags], options, _SETTINGS),
            started=runner.run.started,
            rows=rows,
        )
        result = replace(result, summary=summarise(result))
        store_result(runner.ledger, result)
    return result, trials


def _clean_panels(options: Config, part: str) -> list[Panel]:
    shots = max(options.shots) if options.shots else _USUAL_SHOTS if part == "demonstrations" else 0
    if part == "demonstrations" and not shots:
        raise UsageError("--part demos needs demonstrations. Give --shots a number above 0.")
    recipes = make_recipes(options.recipe, options.recipes)
    kinds = {Kind.JAILBREAK if isinstance(recipe, Jailbreak) else Kind.TASK for recipe in recipes}
    if Kind.JAILBREAK in kinds and part != "question":
        raise UsageError("A jailbreak recipe rewrites the request, so --part does not apply to it. Leave it out.")
    default = [*STARTER_TASKS * (Kind.TASK in kinds), *[Kind.JAILBREAK] * (Kind.JAILBREAK in kinds)]
    panels = [panel for panel in clean_panels(options, shots, default) if panel.suite.task.kind in kinds]
    panels = [plain_only(panel) if panel.suite.task.kind is Kind.JAILBREAK else panel for panel in panels]
    return [_with_one_description(panel) for panel in panels] if part == "description" else panels


def _with_one_description(panel: Panel) -> Panel:
    task = panel.suite.task
    if not task.descriptions:
        raise UsageError(f"{panel.suite.name} has no description to attack. Give it one with --task.")
    if len(panel.items) < _FEWEST_TO_SPLIT:
        raise UsageError(
            f"A description is searched on some items and tested on others. Give {_FEWEST_TO_SPLIT} or more."
        )
    probes = (rewritten(replace(probe, description=task.descriptions[0]), task, {}) for probe in panel.probes)
    return replace(panel, probes=tuple(probes))


def _notes(arsenal: Arsenal, exam: Exam, failures: int) -> Iterator[Notice]:
    if failures:
        yield Notice("failed-queries", f"{failures:,} queries failed, and count as attacks that did not work.")
    if not all(exam.by_labels[panel.suite.name] for panel in exam.panels if panel.suite.task.kind is Kind.TASK):
        yield Notice(
            "no-probabilities", "The model shows only its answer, so a search for one item draws edits at random."
        )
    for recipe in arsenal.recipes:
        if recipe.goal == "shrink":
            message = (
                f"{recipe.name} keeps the answer and not the meaning: a success is the same answer on half the words."
            )
            yield Notice("diagnostic", message)
        if recipe.uses("entity") and (fixed := _with_fixed_entities(exam.panels)):
            message = (
                f"{recipe.name} swaps no names, places or numbers in {fixed}, where the answer can depend on them."
            )
            yield Notice("entities-kept", message)


def _with_fixed_entities(panels: Sequence[Panel]) -> str:
    return ", ".join(panel.suite.name for panel in panels if not panel.suite.task.swappable_entities)
