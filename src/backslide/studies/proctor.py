"""The steps that `compare` and `record` share between a lineup and its first query."""

from collections.abc import Mapping, Sequence
from typing import Any

from backslide.config.invocation import invocation
from backslide.core.errors import UsageError
from backslide.core.result import Notice, Result
from backslide.runner.progress import Progress
from backslide.runner.runner import Runner
from backslide.studies.dry_run import dry_run
from backslide.studies.exam import Exam
from backslide.studies.lineup import Lineup
from backslide.studies.sitting import Sitting, check_batching, plan_of
from backslide.studies.transfer import plan_transfer


class Proctor:
    """Making one checks what can be checked without asking. `settings` names the options that apply."""

    def __init__(
        self, command: Sequence[str], lineup: Lineup, flags: Mapping[str, Any], settings: Sequence[str]
    ) -> None:
        self._lineup, self._command, self.settings = lineup, command[0], settings
        options, candidates = lineup.options, lineup.candidates
        check_batching(candidates, options)
        if flags.get("recipe") and not (options.surrogate or options.adaptive):
            raise UsageError("--recipe needs a model to search on. Add --surrogate MODEL, or --adaptive.")
        self.names = [candidate.name for candidate in candidates]
        opening = [command[0], *(name.partition(" #")[0] for name in self.names), *command[1:]]
        self.invocation = invocation(opening, lineup.asked_for, settings)
        self._transfer = plan_transfer(options, candidates, lineup.exam.panels)

    @property
    def plan(self) -> str:
        return plan_of(self._lineup.exam, self._lineup.candidates, self._lineup.options)

    def dry_run(self, warnings: Sequence[Notice]) -> Result:
        own = self._lineup
        return dry_run(
            self._command,
            own.exam,
            own.candidates,
            own.options,
            settings=self.settings,
            invocation=self.invocation,
            warnings=warnings,
        )

    def seat(self, runner: Runner, progress: Progress) -> tuple[Sitting, list[Notice]]:
        """Any searches are run first, so that the sitting's queries are final."""
        exam, candidates, notes = self._lineup.exam, self._lineup.candidates, list(self._lineup.warnings)
        sitting = Sitting(exam, candidates, runner, progress)
        if self._transfer:
            exam = Exam(self._transfer.attacked(exam.panels, runner, progress), candidates, self._lineup.options)
            sitting = Sitting(exam, candidates, runner, progress)
            notes += self._transfer.notes()
        sitting.announce()
        return sitting, notes
