"""Asks a model each distinct request once, and keeps every reply as soon as it arrives."""

import sqlite3
from collections.abc import Mapping, Sequence

from backslide.core.model import Candidate, Reply, Request, Status
from backslide.core.result import Usage
from backslide.core.text import digest
from backslide.ledger.replies import find_replies, store_replies
from backslide.runner.batches import plan_batches
from backslide.runner.progress import Progress

# A model that fails this often without ever answering is broken, and waiting for the rest would only waste time.
_FAILURES_BEFORE_GIVING_UP = 50


class Runner:
    """Serves one run. With `cache` off, stored replies are reused only to resume that run."""

    def __init__(self, ledger: sqlite3.Connection, run: str, progress: Progress, *, cache: bool = True) -> None:
        self._ledger = ledger
        self._run = run
        self._progress = progress
        self._cache = cache
        self._requests = 0
        self._cached = 0

    @property
    def usage(self) -> Usage:
        return Usage(requests=self._requests, cached=self._cached)

    def check(self, candidate: Candidate, requests: Sequence[Request]) -> None:
        """Fail now, before any model has spent time, if a request that has no stored reply cannot be asked."""
        distinct = dict(zip(self._keys(candidate, requests), requests, strict=True))
        known = find_replies(self._ledger, list(distinct))
        if unanswered := [request for key, request in distinct.items() if key not in known]:
            candidate.model.check(unanswered)

    def ask(self, candidate: Candidate, requests: Sequence[Request]) -> list[Reply]:
        """A reply for each request, in order."""
        keys = self._keys(candidate, requests)
        distinct = dict(zip(keys, requests, strict=True))
        replies = find_replies(self._ledger, list(distinct))
        self._cached += len(replies)
        if unanswered := {key: request for key, request in distinct.items() if key not in replies}:
            self._fetch(candidate, unanswered, replies)
        return [replies[key] for key in keys]

    def _fetch(self, candidate: Candidate, requests: Mapping[str, Request], replies: dict[str, Reply]) -> None:
        model = candidate.model
        ever_answered = bool(replies)
        with self._progress.track(candidate.name, len(requests)) as advance:
            for keys in plan_batches(requests, model.profile.batch_size):
                batch = [requests[key] for key in keys]
                answers = dict(zip(keys, model.score(batch) if batch[0].labels else model.generate(batch), strict=True))
                store_replies(self._ledger, answers, None if self._shares_replies(candidate) else self._run)
                replies.update(answers)
                self._requests += len(batch)
                advance(len(batch))
                ever_answered = ever_answered or any(reply.status is not Status.ERROR for reply in answers.values())
                if not ever_answered and len(replies) >= _FAILURES_BEFORE_GIVING_UP:
                    break
        if not ever_answered:
            # The requests that were never asked are missing for the same cause.
            cause = next(iter(replies.values()))
            replies.update({key: cause for key in requests if key not in replies})

    def _shares_replies(self, candidate: Candidate) -> bool:
        return self._cache and candidate.model.profile.fingerprinted

    def _keys(self, candidate: Candidate, requests: Sequence[Request]) -> list[str]:
        scope = None if self._shares_replies(candidate) else (self._run, candidate.name)
        model_key = digest(candidate.model.profile.identity, scope)
        return [request.key(model_key) for request in requests]
