"""Lays token sequences out as a trie, so that each distinct prefix is computed once."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from backslide.core.text import shared_length
from backslide.models.local.prompts import Tokens


@dataclass(frozen=True)
class Trie:
    """Nodes in depth-first order: node `a` is `b` or its ancestor exactly when `a <= b < ends[a]`."""

    tokens: NDArray[np.int64]
    depths: NDArray[np.int64]
    ends: NDArray[np.int64]
    paths: dict[Tokens, list[int]]

    def __len__(self) -> int:
        return len(self.tokens)


def build_trie(sequences: Sequence[Tokens]) -> Trie:
    """Sorting the sequences is a depth-first walk of their trie."""
    tokens: list[int] = []
    depths: list[int] = []
    ends: list[int] = []
    paths: dict[Tokens, list[int]] = {}
    path: list[int] = []
    previous: Tokens = ()
    for sequence in [*sorted(set(sequences)), ()]:
        shared = shared_length(previous, sequence)
        for node in path[shared:]:
            ends[node] = len(tokens)
        added = len(sequence) - shared
        path = path[:shared] + list(range(len(tokens), len(tokens) + added))
        tokens += sequence[shared:]
        depths += range(shared, len(sequence))
        ends += [0] * added
        paths[sequence], previous = path, sequence
    return Trie(np.array(tokens, np.int64), np.array(depths, np.int64), np.array(ends, np.int64), paths)
