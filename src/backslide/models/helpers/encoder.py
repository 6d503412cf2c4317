"""Texts to vectors whose product is their similarity."""

from collections.abc import Sequence
from typing import Any

import torch
import transformers

from backslide.models.helpers.network import Helper


class SentenceEncoder(Helper):
    def __init__(self, name: str) -> None:
        super().__init__(name, transformers.AutoModel)

    @torch.inference_mode()
    def __call__(self, texts: Sequence[str]) -> list[Any]:
        vectors: dict[int, Any] = {}
        for batch, inputs in self.batches(self.encode(texts)["input_ids"]):
            total = (self.network(**inputs).last_hidden_state * inputs["attention_mask"][..., None]).sum(1)
            vectors.update(zip(batch, torch.nn.functional.normalize(total).numpy(), strict=True))
        return [vectors[index] for index in range(len(texts))]
