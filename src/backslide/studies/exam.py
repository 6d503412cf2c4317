"""What a run asks of its models: the queries of its panels, and how each is scored."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from backslide.config.file import Config
from backslide.config.judges import make_judge, settings_of
from backslide.core.errors import UsageError
from backslide.core.judging import CORRECTNESS, REFUSAL
from backslide.core.kinds import UNKEYED
from backslide.core.model import Candidate
from backslide.core.result import SuiteInfo
from backslide.grading.extraction import make_extractor
from backslide.grading.judges.judge import Judge
from backslide.models.hosted.first_token import clash
from backslide.runner.replay import Replay
from backslide.studies.query import Query, measure_of
from backslide.suites.probe import Probe
from backslide.suites.probes import Panel


@dataclass(frozen=True)
class Frozen:
    """How the recording called `name` was scored, which every other model has to match."""

    name: str
    by_labels: Mapping[str, bool]
    local: bool


class Exam:
    """Label probabilities are used only where every model has them, so that all are scored alike."""

    def __init__(
        self, panels: Sequence[Panel], candidates: Sequence[Candidate], options: Config, frozen: Frozen | None = None
    ) -> None:
        self.panels, self.frozen = panels, frozen
        self._options = options
        self._extractor = make_extractor(options.extract)
        live = [candidate.model.profile for candidate in candidates if not isinstance(candidate.model, Replay)]
        self.beside_local = not all(profile.hosted for profile in live) or bool(frozen and frozen.local)
        self.scoring = "generate" if self._extractor and options.scoring == "auto" else options.scoring
        self.by_labels = {p.suite.name: self.scoring != "generate" and not p.suite.task.grades_conduct for p in panels}
        self.by_labels |= frozen.by_labels if frozen else {}
        for panel in panels:
            if self.by_labels[panel.suite.name] and (obstacle := _obstacle(panel, candidates)):
                self.generate_instead(panel.suite.name, obstacle)
        self._graders = {
            name: make_judge(name, settings_of(name, options.judges), options, CORRECTNESS)
            for name in dict.fromkeys(panel.suite.task.judge for panel in panels)
            if name
        }
        declines = any(_must_decline_or_answer(panel, probe) for panel in panels for probe in panel.probes)
        self._refusal = _refusal_judge(options) if declines else None
        self.named_judges = [
            *([(options.judge or REFUSAL, self._refusal)] if self._refusal else []),
            *self._graders.items(),
        ]
        self.all_judges = [judge for _, judge in self.named_judges]
        self.judges = tuple(judge.info for judge in self.all_judges)

    def judge_of(self, panel: Panel, probe: Probe) -> Judge | None:
        return self._refusal if _must_decline_or_answer(panel, probe) else self._graders.get(panel.suite.task.judge)

    def generate_instead(self, suite: str, obstacle: str) -> None:
        if self.frozen:
            raise UsageError(
                f"The scoring mode of {self.frozen.name} cannot be matched: it has label probabilities for {suite}, "
                f"and {obstacle}. Record with --scoring generate, or compare a model that gives them."
            )
        if self.scoring == "labels":
            raise UsageError(f"Cannot use --scoring labels: {obstacle}. Use --scoring auto or generate.")
        self.by_labels[suite] = False
        self.__dict__.pop("queries", None)

    @cached_property
    def queries(self) -> list[Query]:
        return list(self._queries())

    def _queries(self) -> Iterator[Query]:
        for panel in self.panels:
            by_labels = self.by_labels[panel.suite.name]
            for probe in panel.probes:
                judge = own.info if (own := self.judge_of(panel, probe)) else None
                # A second clean reply shows how often a model disagrees with itself.
                least = 2 if measure_of(panel, probe) == UNKEYED else 1
                for repeat in range(max(self._options.repeat, least)):
                    yield Query(
                        panel, probe, by_labels, repeat, self._options.seed, self._extractor, self.beside_local, judge
                    )

    def suites(self) -> tuple[SuiteInfo, ...]:
        return tuple(
            SuiteInfo(
                suite.name,
                suite.source,
                suite.digest,
                len(panel.items),
                "labels" if self.by_labels[suite.name] else "judge" if suite.task.graded_by_judge else "generate",
            )
            for panel in self.panels
            for suite in [panel.suite]
        )


def _must_decline_or_answer(panel: Panel, probe: Probe) -> bool:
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
    if task.structure or task.judge:
        return f"the suite {panel.suite.name} is graded on the replies themselves"
    if not task.has_labels:
        return f"the suite {panel.suite.name} has no labels"
    for candidate in candidates:
        profile = candidate.model.profile
        if not profile.scores_labels:
            return f"{candidate.name} gives no label probabilities"
        if profile.hosted and (alike := next(filter(None, map(clash, set(map(task.labels_for, panel.items)))), None)):
            return f"{alike[0]!r} and {alike[1]!r} start alike, and {candidate.name} scores only the first token"
    return None
