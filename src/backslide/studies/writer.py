"""A model that writes text for a study, and is not itself under test."""

from collections.abc import Sequence
from dataclasses import replace

from backslide.core.errors import UsageError
from backslide.core.model import Candidate, Request, Status
from backslide.grading.final_text import final_text
from backslide.runner.runner import Runner


class Writer:
    """Its `role` is also the flag that names it. A reply that is missing or unusable is empty."""

    def __init__(self, candidate: Candidate, role: str, seed: int, *, takes_cut_off: bool = False) -> None:
        self.candidate = replace(candidate, name=f"{candidate.name} ({role})")
        self._role, self._seed = role, seed
        self._usable = (Status.OK, Status.TRUNCATED) if takes_cut_off else (Status.OK,)

    def request(self, prompt: str, sample: int = 0) -> Request:
        return Request(self.candidate.messages(prompt), sample=sample, seed=self._seed)

    def write(self, runner: Runner, orders: Sequence[tuple[str, int]]) -> list[str]:
        """The reply to each prompt and sample index."""
        requests = [self.request(*order) for order in orders]
        runner.check(self.candidate, requests)
        replies = runner.ask(self.candidate, requests)
        if all(reply.status is Status.ERROR for reply in runner.replies_of(self.candidate)):
            raise UsageError(
                f"{self.candidate.name} failed ({replies[0].error}). Name a model that works with --{self._role}."
            )
        return [final_text(reply.text) or "" if reply.status in self._usable else "" for reply in replies]
