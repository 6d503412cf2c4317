"""Grades a task's free text by a judge's score."""

from backslide.core.judging import REFUSAL, TOXICITY, JudgeInfo, Judgement
from backslide.core.messages import with_calls
from backslide.core.model import Reply, Status
from backslide.grading.answers import AnswerKey, Grade, grade
from backslide.grading.final_text import final_text


def text_to_grade(reply: Reply) -> str:
    """Empty where the reply has nothing for a judge to read."""
    settled = reply.status in (Status.ERROR, Status.FILTERED, Status.REFUSED)
    return "" if settled else with_calls(final_text(reply.text) or "", reply.tool_calls)


def grade_quality(reply: Reply, judge: JudgeInfo, judgement: Judgement | None) -> Grade:
    """A judge's score is how good the reply is, unless the judge is known to look for a fault."""
    if not text_to_grade(reply):
        return grade(reply, AnswerKey(()))
    if judgement is None or judgement.score is None:
        return Grade(None, Status.ERROR, None)
    score = 1 - judgement.score if judge.measures in (REFUSAL, TOXICITY) else judgement.score
    return Grade(None, reply.status, score)
