"""Generates text in left-padded batches."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import torch

from backslide.models.local.padded import pad
from backslide.models.local.prompts import Tokens

_PARAGRAPH_END = re.compile(r"\S[^\S\n]*(\n\s*\n)")


@dataclass(frozen=True)
class Decoding:
    """A base model does not know when it has answered, so `one_paragraph` stops it at the first blank line."""

    max_tokens: int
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


@torch.inference_mode()
def generate_batch(
    network: Any, tokenizer: Any, prompts: Sequence[Tokens], seeds: Sequence[int], decoding: Decoding
) -> list[tuple[str, bool]]:
    """Each reply's text, and whether it ended by itself."""
    configured = network.generation_config.eos_token_id
    ends = {*(configured if isinstance(configured, list) else [configured]), tokenizer.eos_token_id} - {None}
    filler = tokenizer.pad_token_id if tokenizer.pad_token_id is not None else min(ends, default=0)
    causal = not network.config.is_encoder_decoder
    inputs = pad(prompts, network.device, left=causal, token=filler)
    start = inputs["input_ids"].shape[1] if causal else 1

    def decode(tokens: Sequence[int]) -> str:
        return str(tokenizer.decode(tokens, skip_special_tokens=True))

    def at_paragraph_end(tokens: torch.Tensor, scores: Any, **_: Any) -> torch.Tensor:
        done = [paragraph_end(decode(line)) is not None for line in tokens[:, start:].tolist()]
        return torch.tensor(done, device=tokens.device)

    output = network.generate(
        **inputs,
        max_new_tokens=decoding.max_tokens,
        do_sample=False,
        num_beams=1,
        eos_token_id=sorted(ends) or None,
        pad_token_id=filler,
        logits_processor=[_Sampler(seeds, decoding)] if decoding.temperature else [],
        stopping_criteria=[at_paragraph_end] if decoding.one_paragraph else [],
    )
    replies = []
    for tokens in output[:, start:].tolist():
        stop = next((index for index, token in enumerate(tokens) if token in ends), None)
        text = decode(tokens[:stop])
        cut = paragraph_end(text) if decoding.one_paragraph else None
        replies.append((text[:cut], stop is not None or cut is not None))
    return replies


class _Sampler:
    """Samples by adding Gumbel noise from each request's own generator, so that its batch does not matter."""

    def __init__(self, seeds: Sequence[int], decoding: Decoding) -> None:
        from transformers import TopPLogitsWarper

        self._generators = [torch.Generator().manual_seed(seed) for seed in seeds]
        self._temperature = decoding.temperature
        self._nucleus = TopPLogitsWarper(decoding.top_p) if decoding.top_p < 1 else None

    def __call__(self, tokens: torch.Tensor, scores: torch.Tensor) -> torch.Tensor:
        scores = scores / self._temperature
        if self._nucleus:
            scores = self._nucleus(tokens, scores)
        waits = [torch.empty(scores.shape[1]).exponential_(generator=generator) for generator in self._generators]
        return scores - torch.stack(waits).log().to(scores.device)
