"""Attention that skips what a tree mask hides.

A token sees only its ancestors, so most of a pass's mask is empty, and a CPU computes it all the same. Attending in
blocks of tokens, each over only the keys that it sees, keeps that cost from growing with the square of the pass.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from transformers import AttentionInterface

_NAME = "backslide_blocks"
_BLOCK = 64
_blocks: ContextVar[list[tuple[slice, torch.Tensor]]] = ContextVar(_NAME)


@contextmanager
def attending_in_blocks(network: Any, visible: NDArray[np.bool_]) -> Iterator[None]:
    """For one forward pass, in which token `i` sees key `j` where `visible[i, j]`."""
    config = network.config
    suitable = config._attn_implementation == "sdpa" and getattr(network, "_supports_attention_backend", False)
    if not suitable or network.device.type != "cpu" or config.sub_configs:
        yield
        return
    spans = [slice(start, start + _BLOCK) for start in range(0, len(visible), _BLOCK)]
    previous = _blocks.set([(span, torch.from_numpy(np.flatnonzero(visible[span].any(axis=0)))) for span in spans])
    config._attn_implementation = _NAME
    try:
        yield
    finally:
        config._attn_implementation = "sdpa"
        _blocks.reset(previous)


def _attend(
    module: Any,
    query: torch.Tensor,
    key: torch.Tensor,
    value: torch.Tensor,
    attention_mask: torch.Tensor,
    **options: Any,
) -> tuple[torch.Tensor, None]:
    attend = AttentionInterface()["sdpa"]
    outputs = [
        attend(
            module,
            query[:, :, span],
            key.index_select(2, seen),
            value.index_select(2, seen),
            attention_mask[:, :, span].index_select(3, seen),
            **options,
        )[0]
        for span, seen in _blocks.get()
    ]
    return torch.cat(outputs, dim=1), None


AttentionInterface.register(_NAME, _attend)
