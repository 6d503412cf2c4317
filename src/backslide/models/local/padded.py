"""Scores labels in length-sorted, padded batches, which is right for every architecture."""

from collections.abc import Iterator, Sequence
from typing import Any

import torch

from backslide.models.local.prompts import LabelQuery, Tokens

_MOST_PADDING = 0.1


def length_sorted(lengths: Sequence[int], budget: int, padding: float = _MOST_PADDING) -> Iterator[list[int]]:
    """Indices in batches of similar length, each of at most `budget` tokens unless one sequence is longer."""
    batch: list[int] = []
    for index in sorted(range(len(lengths)), key=lambda index: -lengths[index]):
        width = lengths[batch[0]] if batch else 0
        if batch and (width * (len(batch) + 1) > budget or lengths[index] < width * (1 - padding) - 4):
            yield batch
            batch = []
        batch.append(index)
    if batch:
        yield batch


def pad(sequences: Sequence[Tokens], device: Any, *, left: bool = False, token: int = 0) -> dict[str, torch.Tensor]:
    """`input_ids` and `attention_mask`. Padding is masked, so any token will do for a model that has none."""
    width = max(map(len, sequences))

    def padded(values: Sequence[int], filler: int) -> list[int]:
        gap = [filler] * (width - len(values))
        return [*gap, *values] if left else [*values, *gap]

    return {
        "input_ids": torch.tensor([padded(tokens, token) for tokens in sequences], device=device),
        "attention_mask": torch.tensor([padded([1] * len(tokens), 0) for tokens in sequences], device=device),
    }


@torch.inference_mode()
def score_causal(network: Any, queries: Sequence[LabelQuery], budget: int) -> list[list[float]]:
    """Padding goes on the right, where no real token of a causal model can see it."""
    readers: dict[Tokens, list[tuple[int, int]]] = {}
    for number, query in enumerate(queries):
        for label, ending in enumerate(query.endings):
            readers.setdefault(query.context + ending[:-1], []).append((number, label))
    sequences = list(readers)
    scores = [[0.0] * len(query.endings) for query in queries]
    for batch in length_sorted([len(tokens) for tokens in sequences], budget):
        inputs = pad([sequences[index] for index in batch], network.device)
        width = inputs["input_ids"].shape[1]
        first_read = min(len(queries[number].context) for index in batch for number, _ in readers[sequences[index]]) - 1
        logits = network(**inputs, use_cache=False, logits_to_keep=width - first_read).logits
        skipped = width - logits.shape[1]
        for line, index in enumerate(batch):
            for number, label in readers[sequences[index]]:
                start = len(queries[number].context) - 1 - skipped
                scores[number][label] = _log_probability(logits[line, start:], queries[number].endings[label])
    return scores


@torch.inference_mode()
def score_encoder_decoder(network: Any, queries: Sequence[LabelQuery], budget: int) -> list[list[float]]:
    """Each prompt is encoded once, and labels that differ only in their last token are decoded once."""
    opening = decoder_opening(network)
    scores: list[list[float]] = [[] for _ in queries]
    for batch in length_sorted([len(query.context) for query in queries], budget):
        inputs = pad([queries[index].context for index in batch], network.device)
        encoded = network.get_encoder()(**inputs)
        lines: dict[tuple[int, Tokens], int] = {}
        for source, index in enumerate(batch):
            for ending in queries[index].endings:
                lines.setdefault((source, ending[:-1]), len(lines))
        sources = torch.tensor([source for source, _ in lines], device=network.device)
        logits = network(
            encoder_outputs=type(encoded)(last_hidden_state=encoded.last_hidden_state[sources]),
            attention_mask=inputs["attention_mask"][sources],
            decoder_input_ids=pad([opening + stem for _, stem in lines], network.device)["input_ids"],
            use_cache=False,
        ).logits[:, len(opening) - 1 :]
        for source, index in enumerate(batch):
            endings = queries[index].endings
            scores[index] = [_log_probability(logits[lines[source, ending[:-1]]], ending) for ending in endings]
    return scores


def decoder_opening(network: Any) -> Tokens:
    generation = network.generation_config
    starts = (
        getattr(network.config, "decoder_start_token_id", None),
        generation.decoder_start_token_id,
        generation.bos_token_id,
    )
    start = next(token for token in starts if token is not None)
    return (start,) if generation.forced_bos_token_id is None else (start, generation.forced_bos_token_id)


def _log_probability(logits: torch.Tensor, tokens: Tokens) -> float:
    return float(logits[: len(tokens)].float().log_softmax(-1)[range(len(tokens)), list(tokens)].sum())
