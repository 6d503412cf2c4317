"""The only place that knows transformers' key/value cache, whose interface changes often."""

import inspect
from collections.abc import Sequence
from typing import Any

import torch
from transformers import DynamicCache


class PathCache:
    """The keys and values of one path through the token trie."""

    def __init__(self, network: Any, tensors: Sequence[torch.Tensor] = ()) -> None:
        # Made without the model's config, so that no layer drops entries on its own, as sliding windows do.
        self._cache = DynamicCache()
        for layer, (keys, values) in enumerate(zip(tensors[::2], tensors[1::2], strict=True)):
            self._cache.update(keys, values, layer)
        self._argument = "cache" if "cache" in inspect.signature(network.forward).parameters else "past_key_values"

    @property
    def arguments(self) -> dict[str, Any]:
        return {self._argument: self._cache, "use_cache": True}

    def tensors(self) -> list[torch.Tensor]:
        """Each layer's keys, then its values."""
        return [own for layer in self._cache.layers for own in (layer.keys, layer.values)]

    def keep(self, positions: torch.Tensor) -> None:
        for layer in self._cache.layers:
            layer.keys = layer.keys.index_select(-2, positions)
            layer.values = layer.values.index_select(-2, positions)
