"""What a run asks: its panels of probes, how each is scored, and the rows that replies become."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from backslide.config.options import Options
from backslide.core.errors import UsageError
from backslide.core.model import Candidate, Reply, Request
from backslide.core.result import SuiteInfo
from backslide.core.rows import Row
from backslide.data.promptbench import read_descriptions
from backslide.grading.answers import AnswerKey, grade
from backslide.grading.extraction import Extractor, make_extractor
from backslide.models.hosted.first_token import clash
from backslide.suites.descriptions import supplied_descriptions
from backslide.suites.design import Design, check_all_used
from backslide.suites.loading import load_suites
from backslide.suites.probes import Panel, Probe, build_panel


@dataclass(frozen=True, slots=True)
class Query:
    """One asking of a probe."""

    panel: Panel
    probe: Probe
    by_labels: bool
    repeat: int
    seed: int
    extractor: Extractor | None
    beside_local: bool

    def request(self, candidate: Candidate) -> Request:
        labels = self.panel.suite.task.labels_for(self.probe.item) if self.by_labels else ()
        exact = bool(labels) and self.beside_local and candidate.model.profile.hosted
        return Request(
            candidate.messages(self._probe(candidate).prompt), labels, self.repeat, 0 if labels else self.seed, exact
        )

    def _probe(self, candidate: Candidate) -> Probe:
        return self.probe.own[candidate.name] if self.probe.own else self.probe

    def row(self, candidate: Candidate, reply: Reply) -> Row:
        probe, item, suite = self._probe(candidate), self.probe.item, self.panel.suite
        key = AnswerKey((item.expected, *item.also_accepted), suite.task.labels_for(item), item.choices, probe.question)
        answer, status, score = grade(reply, key, self.extractor)
        return Row(
            model=candidate.name,
            suite=suite.name,
            item=item.id,
            condition=probe.condition.name,
            messages=candidate.messages(probe.prompt),
            expected=item.expected,
            reply=None if score is None else reply.text,
            answer=answer,
            status=status,
            score=score,
            measure=probe.condition.measure,
            shots=probe.shots,
            variant=probe.variant,
            repeat=self.repeat,
            question=probe.question,
            edits=probe.edits,
            tags=probe.tags or None,
            prompt=reply.prompt,
            probabilities=reply.probabilities,
            error=reply.error,
            served=reply.served,
            input_tokens=reply.tokens.input if reply.tokens else None,
            output_tokens=reply.tokens.output if reply.tokens else None,
        )


def load_panels(options: Options) -> list[Panel]:
    suites = load_suites(
        options.suite, [Path(path).expanduser() for path in options.data], options.task, options.column
    )
    files = [read_descriptions(Path(path).expanduser()) for path in options.descriptions]
    design = Design(options.shots, options.conditions, files, options.pick == "all", options.limit, options.seed)
    panels = [build_panel(suite, design) for suite in suites]
    check_all_used(design, {probe.condition.name for panel in panels for probe in panel.probes})
    asked = {(panel.suite.name, probe.shots): panel.suite.task for panel in panels for probe in panel.probes}
    if files and not any(supplied_descriptions(files, task, shots, every=True) for (_, shots), task in asked.items()):
        kind = {None: "", False: "zero-shot ", True: "few-shot "}[files[0].few_shot]
        raise UsageError(
            f"{files[0].path} has {kind}descriptions for {', '.join(files[0].by_task)}, which fit nothing in this run. "
            "Choose --shots and a --task to match."
        )
    return panels


def inputs_of(options: Options, panels: Sequence[Panel]) -> list[str]:
    """The files that a run reads, including those that a task file names."""
    return [*options.data, *options.descriptions, *(panel.suite.source for panel in panels)]


class Exam:
    """Label probabilities are used only where every model has them, so that all are scored alike."""

    def __init__(self, panels: Sequence[Panel], candidates: Sequence[Candidate], options: Options) -> None:
        self.panels = panels
        self._options = options
        self._extractor = make_extractor(options.extract)
        self._any_local = not all(candidate.model.profile.hosted for candidate in candidates)
        self.scoring = "generate" if self._extractor and options.scoring == "auto" else options.scoring
        self.by_labels = {panel.suite.name: self.scoring != "generate" for panel in panels}
        for panel in panels:
            if self.scoring != "generate" and (obstacle := _obstacle(panel, candidates)):
                self.generate_instead(panel.suite.name, obstacle)

    def generate_instead(self, suite: str, obstacle: str) -> None:
        if self.scoring == "labels":
            raise UsageError(f"Cannot use --scoring labels: {obstacle}. Use --scoring auto or generate.")
        self.by_labels[suite] = False

    def queries(self) -> Iterator[Query]:
        for panel in self.panels:
            by_labels = self.by_labels[panel.suite.name]
            for probe in panel.probes:
                for repeat in range(self._options.repeat):
                    yield Query(panel, probe, by_labels, repeat, self._options.seed, self._extractor, self._any_local)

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
