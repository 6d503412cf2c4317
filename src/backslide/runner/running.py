"""Starts or resumes a run, with all that it holds open until it ends."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import timedelta

from backslide.ledger.database import open_ledger
from backslide.ledger.runs import RESUMABLE_FOR, start_run
from backslide.runner.progress import Progress
from backslide.runner.runner import Runner
from backslide.runner.terms import Terms


@contextmanager
def running(
    command: str,
    plan: str,
    models: Sequence[str],
    progress: Progress,
    terms: Terms,
    resumable_for: timedelta = RESUMABLE_FOR,
) -> Iterator[Runner]:
    with (
        open_ledger() as ledger,
        start_run(ledger, command, plan, models, resumable_for) as run,
        Runner(ledger, run, progress, terms) as runner,
    ):
        yield runner
