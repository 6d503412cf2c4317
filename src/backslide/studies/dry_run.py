"""`--dry-run`: what a run would spend."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import UTC, datetime

from backslide.config.options import Options
from backslide.core.model import Candidate
from backslide.core.result import Notice, Result, Run, Verdict
from backslide.grading.judges.judge import ModelJudge
from backslide.ledger.database import open_ledger
from backslide.reports.summary import summarise
from backslide.runner.progress import Progress
from backslide.runner.runner import Runner
from backslide.studies.exam import Exam
from backslide.studies.sitting import Sitting


def dry_run(
    command: str,
    exam: Exam,
    candidates: Sequence[Candidate],
    options: Options,
    *,
    settings: Sequence[str],
    invocation: str,
    warnings: Sequence[Notice] = (),
) -> Result:
    run = Run("dry-run", command, (), datetime.now(UTC).isoformat(timespec="seconds"))
    with open_ledger(to_read=True) as ledger:
        progress = Progress(quiet=True)
        sitting = Sitting(exam, candidates, Runner(ledger, run, progress, options.terms), progress, dry=True)
        result = Result(
            command=command,
            run=run.id,
            verdict=Verdict.INCONCLUSIVE,
            estimates=sitting.estimates(sitting.queries),
            judges=exam.judges,
            warnings=(*warnings, *_unestimated(exam)),
            models=tuple(sitting.models()),
            suites=exam.suites(),
            settings=options.recorded(settings),
            invocation=invocation,
            started=run.started,
        )
    return replace(result, summary=summarise(result))


def _unestimated(exam: Exam) -> Iterator[Notice]:
    for judge in (judge for judge in exam.all_judges if isinstance(judge, ModelJudge)):
        most = sum(query.judge is judge.info for query in exam.queries)
        message = f"{judge.info.name} reads up to {most:,} replies of each model, which the estimate leaves out."
        yield Notice("judge-not-estimated", message)
