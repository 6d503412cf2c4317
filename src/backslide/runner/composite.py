"""A model that is made of others, and answers by asking them through the runner."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Protocol, runtime_checkable

from backslide.core.model import Candidate, Reply, Request

if TYPE_CHECKING:
    from backslide.runner.runner import Runner


@runtime_checkable
class Composite(Protocol):
    def check_with(self, runner: "Runner", requests: Sequence[Request]) -> None: ...

    def answer(self, runner: "Runner", requests: Sequence[Request]) -> list[Reply]: ...

    def likely_calls(self, requests: Sequence[Request]) -> Iterator[tuple[Candidate, list[Request]]]: ...
