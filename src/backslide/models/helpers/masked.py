"""The words that a masked language model would put at a place in a text."""

from collections.abc import Sequence

import torch
import transformers

from backslide.models.helpers.network import Helper

_OFFERED = 64


class MaskedModel(Helper):
    def __init__(self, name: str) -> None:
        super().__init__(name, transformers.AutoModelForMaskedLM)

    @torch.inference_mode()
    def __call__(self, places: Sequence[tuple[str, str, str, str]]) -> list[list[tuple[str, float]]]:
        """A place is any sentence to show first, the text before, a word or nothing for a mask, and the text after.

        The likeliest words come first.
        """
        starts = [f"{shown} {self.tokenizer.sep_token} " * bool(shown) + before for shown, before, _, _ in places]
        ends = [(word or self.tokenizer.mask_token) + after for _, _, word, after in places]
        encoded = self.encode([start + end for start, end in zip(starts, ends, strict=True)])
        fills: list[list[tuple[str, float]]] = [[] for _ in places]
        for batch, inputs in self.batches(encoded["input_ids"]):
            positions = [encoded.char_to_token(index, len(starts[index])) or 0 for index in batch]
            # Only the masked place needs the output layer, which is most of the work on a short text.
            hook = self.network.get_output_embeddings().register_forward_pre_hook(
                lambda _, given: given[0][range(len(positions)), positions]  # noqa: B023 (used at once)
            )
            try:
                top = self.network(**inputs).logits.softmax(-1).topk(_OFFERED)
            finally:
                hook.remove()
            for index, position, ids, shares in zip(batch, positions, top.indices, top.values, strict=True):
                words = zip(self.tokenizer.convert_ids_to_tokens(ids.tolist()), shares.tolist(), strict=True)
                fills[index] = [(word, share) for word, share in words if position and word.isalpha() and len(word) > 2]
        return fills
