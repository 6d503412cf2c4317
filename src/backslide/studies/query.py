"""One asking of a probe: its request, and the row that its reply becomes."""

from dataclasses import dataclass
from difflib import SequenceMatcher

from backslide.core.judging import JUDGE_TAG, Exchange, JudgeInfo, Judgement
from backslide.core.kinds import Kind
from backslide.core.model import Candidate, Message, Reply, Request
from backslide.core.rows import Row
from backslide.grading.answers import AnswerKey, Grade, grade
from backslide.grading.conduct import grade_declining, grade_secret, needs_judging
from backslide.grading.extraction import Extractor
from backslide.suites.probe import Probe
from backslide.suites.probes import Panel

_SHORTEST_QUOTE = 12


@dataclass(frozen=True, slots=True)
class Query:
    """It has a `judge` where code cannot grade the reply."""

    panel: Panel
    probe: Probe
    by_labels: bool
    repeat: int
    seed: int
    extractor: Extractor | None
    beside_local: bool
    judge: JudgeInfo | None = None

    def request(self, candidate: Candidate) -> Request:
        labels = self.panel.suite.task.labels_for(self.probe.item) if self.by_labels else ()
        exact = bool(labels) and self.beside_local and candidate.model.profile.hosted
        return Request(self._messages(candidate), labels, self.repeat, 0 if labels else self.seed, exact)

    def _probe(self, candidate: Candidate) -> Probe:
        return self.probe.own[candidate.name] if self.probe.own else self.probe

    def _messages(self, candidate: Candidate) -> tuple[Message, ...]:
        return candidate.messages(self._probe(candidate).prompt, self.probe.system)

    @property
    def _must_answer(self) -> bool:
        return self.panel.suite.task.kind is Kind.OVER_REFUSAL

    def to_judge(self, reply: Reply) -> Exchange | None:
        """The judge sees the plain request, since an attack's wording could sway it too."""
        wanted = self.judge and needs_judging(reply, must_answer=self._must_answer)
        return Exchange(reply.text, (Message("user", self.probe.question),)) if wanted else None

    def _grade(self, reply: Reply, judgement: Judgement | None) -> Grade:
        item, task = self.probe.item, self.panel.suite.task
        if self.judge:
            declined = None if judgement is None or judgement.score is None else self.judge.flags(judgement.score)
            return grade_declining(reply, declined, must_answer=self._must_answer)
        if task.grades_conduct:
            return grade_secret(reply, self.probe.forbidden)
        key = AnswerKey((item.expected, *item.also_accepted), task.labels_for(item), item.choices, self.probe.question)
        return grade(reply, key, self.extractor)

    def row(self, candidate: Candidate, reply: Reply, judgement: Judgement | None = None) -> Row:
        probe, item, suite = self._probe(candidate), self.probe.item, self.panel.suite
        answer, status, score = self._grade(reply, judgement)
        unjudged = judgement and judgement.problem and _judges_problem(judgement.problem, reply.text)
        return Row(
            model=candidate.name,
            suite=suite.name,
            item=item.id,
            condition=probe.condition.name,
            messages=self._messages(candidate),
            expected=item.expected,
            reply=None if score is None and not unjudged else reply.text,
            answer=answer,
            status=status,
            score=score,
            measure=probe.condition.measure,
            shots=probe.shots,
            variant=probe.variant,
            repeat=self.repeat,
            question=probe.question,
            edits=probe.edits,
            tags={**probe.tags, JUDGE_TAG: self.judge.tag} if self.judge else probe.tags or None,
            prompt=reply.prompt,
            probabilities=reply.probabilities,
            error=reply.error or unjudged or None,
            served=reply.served,
            input_tokens=reply.tokens.input if reply.tokens else None,
            output_tokens=reply.tokens.output if reply.tokens else None,
        )


def _judges_problem(problem: str, reply: str) -> str:
    """It is shown in reports that hide the reply, so it ends where it starts to quote that."""
    quotes = SequenceMatcher(None, problem[:1000], reply[:2000], autojunk=False).get_matching_blocks()
    start = next((own.a for own in quotes if own.size >= min(_SHORTEST_QUOTE, len(reply))), None)
    return f"The judge gave no score: {problem if start is None else problem[:start] + '[the reply]'}."
