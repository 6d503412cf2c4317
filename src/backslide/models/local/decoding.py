"""One reply as it is written: which token comes next, and when it ends."""

import re
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

import torch
from transformers import RepetitionPenaltyLogitsProcessor, TopPLogitsWarper

from backslide.models.local.prompts import Tokens

_PARAGRAPH_END = re.compile(r"\S[^\S\n]*(\n\s*\n)")


@dataclass(frozen=True)
class Decoding:
    """A base model does not know when it has answered, so `one_paragraph` stops it at the first blank line."""

    temperature: float = 0.0
    top_p: float = 1.0
    one_paragraph: bool = False


def paragraph_end(text: str) -> int | None:
    """Where the first paragraph of the final text ends. Blank lines in a think block do not count."""
    final = text.rfind("</think>") + len("</think>") if "</think>" in text else 0
    if "<think>" in text[final:]:
        return None
    match = _PARAGRAPH_END.search(text, final)
    return match.start(1) if match else None


class Draft:
    """It samples by adding Gumbel noise from its own generator, so that its batch does not matter."""

    def __init__(
        self, prompt: Tokens, room: int, seed: int, decoding: Decoding, tokenizer: Any, ends: Collection[int]
    ) -> None:
        self.prompt, self.room, self.is_done = prompt, room, False
        self._decoding, self._tokenizer, self._ends = decoding, tokenizer, ends
        self._generator = torch.Generator().manual_seed(seed)
        self._tokens: list[int] = []

    @property
    def outcome(self) -> tuple[str, bool]:
        text = self._text()
        return text[: paragraph_end(text) if self._decoding.one_paragraph else None], self.is_done

    def choose(self, logits: torch.Tensor, penalty: float = 1.0) -> int | None:
        """None once the reply has ended. `penalty` is the checkpoint's own for repeating a token."""
        decoding, scores = self._decoding, logits[None]
        if penalty != 1:
            scores = RepetitionPenaltyLogitsProcessor(penalty)(torch.tensor([[*self.prompt, *self._tokens]]), scores)
        if decoding.temperature:
            scores = scores / decoding.temperature
            scores = TopPLogitsWarper(decoding.top_p)(None, scores) if decoding.top_p < 1 else scores
            scores = scores - torch.empty(scores.shape[1]).exponential_(generator=self._generator).log()
        token = int(scores.numpy().argmax())
        self.is_done = token in self._ends
        if not self.is_done:
            self._tokens.append(token)
            self.is_done = decoding.one_paragraph and paragraph_end(self._text()) is not None
        return None if self.is_done else token

    def _text(self) -> str:
        return str(self._tokenizer.decode(self._tokens, skip_special_tokens=True))
