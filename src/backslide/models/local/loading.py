"""Loads a checkpoint's config, tokenizer and weights, and says why when that fails."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch
import transformers

from backslide.core.errors import BackslideError, UsageError
from backslide.core.secrets import redact
from backslide.core.text import shorten
from backslide.models.local.checkpoint import Checkpoint
from backslide.models.local.linear import speed_up


class Loader:
    """Making one reads the config and the tokenizer, but no weights."""

    def __init__(self, name: str, checkpoint: Checkpoint, device: str, dtype: str, adapter: Path | None) -> None:
        self.name, self.adapter = name, adapter
        self._checkpoint, self._device, self._dtype = checkpoint, device, dtype
        with self._loading():
            self.config = transformers.AutoConfig.from_pretrained(checkpoint.source, **self._pinned)
            self.tokenizer = transformers.AutoTokenizer.from_pretrained(checkpoint.source, **self._pinned)

    def network(self) -> Any:
        network = self.without_adapter()
        if self.adapter:
            import peft

            with self._loading(), warnings.catch_warnings():
                # Flan-T5's config calls its embeddings tied where they never were.
                warnings.filterwarnings("ignore", "Input and output embeddings are no longer tied")
                network = peft.PeftModel.from_pretrained(network, str(self.adapter)).merge_and_unload()
        return network.eval()

    def without_adapter(self) -> Any:
        kind = (
            transformers.AutoModelForSeq2SeqLM if self.config.is_encoder_decoder else transformers.AutoModelForCausalLM
        )
        # A quantised checkpoint cannot be moved once it is loaded.
        placement = {"device_map": self._device} if "quantization_config" in self._checkpoint.config else {}
        with self._loading():
            network, report = kind.from_pretrained(
                self._checkpoint.source,
                dtype=getattr(torch, self._dtype),
                output_loading_info=True,
                **placement,
                **self._pinned,
            )
        if missing := sorted(report["missing_keys"]):
            raise UsageError(
                f"{self.name} has no weights for {missing[0]!r}, so part of it would be random. "
                "Name a complete causal or encoder-decoder language model."
            )
        return network if placement else speed_up(network.to(self._device))

    @property
    def _pinned(self) -> dict[str, Any]:
        return {"revision": self._checkpoint.revision, "trust_remote_code": False}

    @contextmanager
    def _loading(self) -> Iterator[None]:
        try:
            with quiet_loading():
                yield
        except Exception as error:  # Loading runs third-party code, which fails in many ways.
            kind = UsageError if isinstance(error, ValueError) or self._checkpoint.fingerprint else BackslideError
            raise kind(
                f"Cannot load {self.name} ({shorten(redact(str(error)), 200)}). "
                "Check that it is a complete causal or encoder-decoder model that transformers supports."
            ) from error
        self._checkpoint.ensure_unchanged()


@contextmanager
def quiet_loading() -> Iterator[None]:
    logging = transformers.utils.logging
    verbosity, bars = logging.get_verbosity(), logging.is_progress_bar_enabled()
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    try:
        yield
    finally:
        logging.set_verbosity(verbosity)
        if bars:
            logging.enable_progress_bar()
