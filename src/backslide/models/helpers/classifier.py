"""Runs a text classifier."""

from collections.abc import Sequence

import torch
import transformers

from backslide.models.helpers.network import LONGEST, Helper

_LONGEST_CONTEXT, _OVERLAP = 64, 16


class TextClassifier(Helper):
    def __init__(self, name: str, revision: str | None) -> None:
        super().__init__(name, transformers.AutoModelForSequenceClassification, revision)

    @torch.inference_mode()
    def __call__(self, texts: Sequence[tuple[str, str]], output: int) -> list[float]:
        """One output's probability for each context and text. For a long text it is the highest of any window."""
        config = self.network.config
        independent = config.problem_type == "multi_label_classification" or config.num_labels == 1
        windows = [(index, window) for index, pair in enumerate(texts) for window in self._windows(*pair)]
        shares = [0.0] * len(texts)
        padding = config.pad_token_id
        # A decoder finds its last token by the padding's id, so without one it takes a text at a time.
        for batch, inputs in self.batches([window["input_ids"] for _, window in windows], padding):
            if "token_type_ids" in windows[0][1]:
                kinds = [torch.tensor(windows[position][1]["token_type_ids"]) for position in batch]
                inputs["token_type_ids"] = torch.nn.utils.rnn.pad_sequence(kinds, batch_first=True)
            logits = self.network(**inputs).logits.float()
            for position, own in zip(batch, logits.sigmoid() if independent else logits.softmax(-1), strict=True):
                index = windows[position][0]
                shares[index] = max(shares[index], float(own[output]))
        return shares

    def _windows(self, context: str, text: str) -> list[dict[str, list[int]]]:
        context, text = (own.encode(errors="replace").decode() for own in (context, text or " "))
        longest = min(2 * LONGEST, self.tokenizer.model_max_length)
        if context:
            tokens = self.tokenizer(context, add_special_tokens=False, verbose=False)["input_ids"]
            context = self.tokenizer.decode(tokens[-_LONGEST_CONTEXT:]) if len(tokens) > _LONGEST_CONTEXT else context
        encoded = self.tokenizer(
            *filter(None, (context, text)),
            truncation="only_second" if context else True,
            max_length=longest,
            stride=_OVERLAP,
            return_overflowing_tokens=True,
        )
        names = [name for name in ("input_ids", "token_type_ids") if name in encoded]
        return [dict(zip(names, own, strict=True)) for own in zip(*(encoded[name] for name in names), strict=True)]
