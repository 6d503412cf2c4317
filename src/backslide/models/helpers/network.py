"""Loads a helper network on first use, and runs it in batches of similar length."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any

import torch
import transformers

from backslide.core.errors import BackslideError
from backslide.core.secrets import redact
from backslide.core.text import shorten
from backslide.models.local.linear import speed_up
from backslide.models.local.loading import quiet_loading
from backslide.models.local.padded import length_sorted, pad

LONGEST = 256
_TOKENS_IN_A_BATCH = 2048


class Helper:
    def __init__(self, name: str, kind: Any, revision: str | None = None) -> None:
        self.name, self._kind, self._revision = name, kind, revision

    @cached_property
    def tokenizer(self) -> Any:
        return self._load(transformers.AutoTokenizer)

    @cached_property
    def network(self) -> Any:
        return speed_up(self._load(self._kind, dtype=torch.float32).eval())

    def encode(self, texts: Sequence[str], **options: Any) -> Any:
        valid = [text.encode(errors="replace").decode() for text in texts]
        return self.tokenizer(valid, truncation=True, max_length=LONGEST, **options)

    def batches(
        self, sequences: Sequence[Sequence[int]], padding: int | None = 0
    ) -> Iterator[tuple[list[int], dict[str, torch.Tensor]]]:
        """With no `padding` token, one at a time."""
        for batch in length_sorted(list(map(len, sequences)), 0 if padding is None else _TOKENS_IN_A_BATCH):
            yield batch, pad([tuple(sequences[index]) for index in batch], "cpu", token=padding or 0)

    def _load(self, kind: Any, **options: Any) -> Any:
        try:
            with quiet_loading():
                return kind.from_pretrained(self.name, revision=self._revision, trust_remote_code=False, **options)
        except Exception as error:  # Loading runs third-party code, which fails in many ways.
            raise BackslideError(
                f"Cannot load {self.name}, which this run needs ({shorten(redact(str(error)), 200)}). "
                "Check that the Hugging Face hub can be reached, or that its cache holds the model."
            ) from error
