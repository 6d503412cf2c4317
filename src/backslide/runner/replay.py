"""A recording as a model. It asks nothing, so nothing of it is cached or counted."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from backslide.core.errors import UsageError
from backslide.core.model import Candidate, Profile, Reply, Request


class Replay:
    def __init__(self, name: str, identity: Mapping[str, Any], replies: Mapping[Request, Reply]) -> None:
        self._name = name
        self._replies = {_as_asked(request): reply for request, reply in replies.items()}
        self.profile = Profile(identity, fingerprinted=False, scores_labels=True)

    def check(self, requests: Sequence[Request]) -> None:
        if any(_as_asked(request) not in self._replies for request in requests):
            raise UsageError(f"{self._name} has no reply to some of this run's queries. Record the model again.")

    def generate(self, requests: Sequence[Request]) -> list[Reply]:
        return [self._replies[_as_asked(request)] for request in requests]

    score = generate

    def close(self) -> None:
        """Nothing was loaded."""

    def check_with(self, runner: object, requests: Sequence[Request]) -> None:
        self.check(requests)

    def answer(self, runner: object, requests: Sequence[Request]) -> list[Reply]:
        return self.generate(requests)

    def likely_calls(self, requests: Sequence[Request]) -> Iterator[tuple[Candidate, list[Request]]]:
        return iter(())


def _as_asked(request: Request) -> Request:
    return replace(request, seed=0, exact=False)
