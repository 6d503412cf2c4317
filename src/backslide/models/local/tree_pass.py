"""One forward pass over tokens of many sequences, each of which sees only its own ancestors."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from backslide.models.local.sparse_attention import attending_in_blocks

Indices = NDArray[np.int64]


def tree_pass(
    network: Any,
    tokens: Indices,
    positions: Indices,
    visible: NDArray[np.bool_],
    read: Indices,
    cache: Mapping[str, Any],
) -> torch.Tensor:
    """The logits after each token that is `read`. Token `i` sees key `j` where `visible[i, j]`."""
    mask = torch.zeros((1, 1, *visible.shape), dtype=network.dtype, device=network.device)
    mask.masked_fill_(on_device(network, ~visible), torch.finfo(network.dtype).min)
    # Not every model accepts an empty selection.
    kept = on_device(network, read if len(read) else np.zeros(1, np.int64))
    with attending_in_blocks(network, visible, mask):
        logits: torch.Tensor = network(
            input_ids=on_device(network, tokens)[None],
            position_ids=on_device(network, positions)[None],
            attention_mask=mask,
            logits_to_keep=kept,
            **cache,
        ).logits
    return logits[0, : len(read)].float()


def on_device(network: Any, array: NDArray[Any]) -> torch.Tensor:
    return torch.from_numpy(array).to(network.device)
