"""What a model with local weights can do for a search. None of it is cached."""

from collections.abc import Sequence
from typing import Any, Protocol, runtime_checkable

from backslide.core.model import Request


@runtime_checkable
class Inspectable(Protocol):
    def keep_prefixes(self) -> None:
        """Until it is closed, remember what was computed for a prompt's start from one call to the next."""

    def gradients(self, request: Request, label: str, spans: Sequence[tuple[int, int]]) -> Any:
        """A row for each span of the last message: the gradient of the label's loss by its tokens' mean embedding."""

    def embeddings(self, words: Sequence[str]) -> Any:
        """A row for each word: the mean embedding of its tokens."""
