"""How likely a language model finds a text."""

from collections.abc import Sequence

import torch
import transformers

from backslide.models.helpers.network import Helper


class FluencyModel(Helper):
    def __init__(self, name: str) -> None:
        super().__init__(name, transformers.AutoModelForCausalLM)

    @torch.inference_mode()
    def __call__(self, texts: Sequence[str]) -> list[float]:
        """Each text's log-probability."""
        totals: dict[int, float] = {}
        for batch, inputs in self.batches(
            self.encode([self.tokenizer.bos_token + text for text in texts])["input_ids"]
        ):
            logits = self.network(**inputs, use_cache=False).logits[:, :-1]
            chosen = logits.gather(2, inputs["input_ids"][:, 1:, None])[..., 0] - logits.logsumexp(-1)
            totals.update(zip(batch, (chosen * inputs["attention_mask"][:, 1:]).sum(1).tolist(), strict=True))
        return [totals[index] for index in range(len(texts))]
