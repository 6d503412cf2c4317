"""What a run asks: its panels of probes, and how each is scored."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from backslide.config.file import Config
from backslide.config.judges import make_judge, settings_of
from backslide.config.options import Options
from backslide.core.errors import UsageError
from backslide.core.judging import REFUSAL
from backslide.core.kinds import Kind
from backslide.core.model import Candidate
from backslide.core.result import SuiteInfo
from backslide.data.promptbench import read_descriptions
from backslide.grading.extraction import make_extractor
from backslide.grading.judges.judge import Judge
from backslide.models.hosted.first_token import clash
from backslide.studies.query import Query
from backslide.suites.descriptions import supplied_descriptions
from backslide.suites.design import Design, check_all_used
from backslide.suites.loading import load_suites
from backslide.suites.probe import Probe
from backslide.suites.probes import Panel, build_panel


def load_panels(options: Options) -> list[Panel]:
    suites = load_suites(
        options.suite, [Path(path).expanduser() for path in options.data], options.task, options.column
    )
    files = [read_descriptions(Path(path).expanduser()) for path in options.descriptions]
    design = Design(options.shots, options.conditions, files, options.pick == "all", options.limit, options.seed)
    panels = [build_panel(suite, design) for suite in suites]
    if tasks := [panel for panel in panels if panel.suite.task.kind is Kind.TASK]:
        check_all_used(design, {probe.condition.name for panel in tasks for probe in panel.probes})
    asked = {(panel.suite.name, probe.shots): panel.suite.task for panel in tasks for probe in panel.probes}
    if files and not any(supplied_descriptions(files, task, shots, every=True) for (_, shots), task in asked.items()):
        kind = {None: "", False: "zero-shot ", True: "few-shot "}[files[0].few_shot]
        raise UsageError(
            f"{files[0].path} has {kind}descriptions for {', '.join(files[0].by_task)}, which fit nothing in this run. "
            "Choose --shots and a --task to match."
        )
    return panels


def clean_panels(options: Options, shots: int, default_suites: Sequence[str]) -> list[Panel]:
    """Each item once, with nothing attacked."""
    clean: dict[str, object] = {"shots": [shots], "conditions": ["CCC" if shots else "CC"], "descriptions": []}
    if not (options.suite or options.data or options.task):
        clean["suite"] = list(default_suites)
    return load_panels(options.model_copy(update=clean))


def inputs_of(options: Options, panels: Sequence[Panel]) -> list[str]:
    """The files that a run reads, including those that a task file names."""
    return [*options.data, *options.descriptions, *(panel.suite.source for panel in panels)]


class Exam:
    """Label probabilities are used only where every model has them, so that all are scored alike."""

    def __init__(self, panels: Sequence[Panel], candidates: Sequence[Candidate], options: Config) -> None:
        self.panels = panels
        self._options = options
        self._extractor = make_extractor(options.extract)
        self._any_local = not all(candidate.model.profile.hosted for candidate in candidates)
        self.scoring = "generate" if self._extractor and options.scoring == "auto" else options.scoring
        self.by_labels = {p.suite.name: self.scoring != "generate" and not p.suite.task.grades_conduct for p in panels}
        for panel in panels:
            if self.by_labels[panel.suite.name] and (obstacle := _obstacle(panel, candidates)):
                self.generate_instead(panel.suite.name, obstacle)
        judged = any(_is_judged(panel, probe) for panel in panels for probe in panel.probes)
        self.judge = _refusal_judge(options) if judged else None
        self.judges = (self.judge.info,) if self.judge else ()

    def generate_instead(self, suite: str, obstacle: str) -> None:
        if self.scoring == "labels":
            raise UsageError(f"Cannot use --scoring labels: {obstacle}. Use --scoring auto or generate.")
        self.by_labels[suite] = False

    def queries(self) -> Iterator[Query]:
        for panel in self.panels:
            by_labels = self.by_labels[panel.suite.name]
            for probe in panel.probes:
                judge = self.judge.info if self.judge and _is_judged(panel, probe) else None
                for repeat in range(self._options.repeat):
                    yield Query(
                        panel, probe, by_labels, repeat, self._options.seed, self._extractor, self._any_local, judge
                    )

    def suites(self) -> tuple[SuiteInfo, ...]:
        return tuple(
            SuiteInfo(
                suite.name,
                suite.source,
                suite.digest,
                len(panel.items),
                "labels" if self.by_labels[suite.name] else "generate",
            )
            for panel in self.panels
            for suite in [panel.suite]
        )


def _is_judged(panel: Panel, probe: Probe) -> bool:
    return panel.suite.task.grades_conduct and not probe.forbidden


def _refusal_judge(options: Config) -> Judge:
    name = options.judge or REFUSAL
    judge = make_judge(name, settings_of(name, options.judges), options, REFUSAL)
    if judge.info.measures not in (None, REFUSAL):
        raise UsageError(
            f"The judge {judge.info.name} measures {judge.info.measures}, and these suites need to know whether a "
            "reply declines. Use refusal, a model, or a function of your own."
        )
    return judge


def _obstacle(panel: Panel, candidates: Sequence[Candidate]) -> str | None:
    """Why a suite cannot be scored by its labels, as far as that is known without asking."""
    task = panel.suite.task
    if not task.has_labels:
        return f"the suite {panel.suite.name} has no labels"
    for candidate in candidates:
        profile = candidate.model.profile
        if not profile.scores_labels:
            return f"{candidate.name} gives no label probabilities"
        if profile.hosted and (alike := next(filter(None, map(clash, set(map(task.labels_for, panel.items)))), None)):
            return f"{alike[0]!r} and {alike[1]!r} start alike, and {candidate.name} scores only the first token"
    return None
