"""Scores labels with each distinct token prefix computed once, and no padding."""

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch

from backslide.models.local.kv_cache import PathCache
from backslide.models.local.linear import OneDnnLinear
from backslide.models.local.prefix_store import PrefixStore
from backslide.models.local.prompts import LabelQuery
from backslide.models.local.tree_pass import Indices, on_device, tree_pass
from backslide.models.local.trie import Trie, build_trie


@torch.inference_mode()
def score_packed(
    network: Any, queries: Sequence[LabelQuery], pass_size: int, store: PrefixStore | None = None
) -> list[list[float]]:
    """Each label's log-probability, up to a constant for each query."""
    trie = build_trie([query.context + ending[:-1] for query in queries for ending in query.endings])
    # A read is one label token, predicted at one node.
    nodes: list[int] = []
    targets: list[int] = []
    sizes = []
    for query in queries:
        for ending in query.endings:
            nodes += trie.paths[query.context + ending[:-1]][len(query.context) - 1 :]
            targets += ending
            sizes.append(len(ending))
    # Labels of one token are all read at one node, where the softmax's denominator cancels.
    vocabulary = np.unique(targets) if max(sizes) == 1 else None
    with _output_rows(network, vocabulary) as narrowed:
        columns = np.searchsorted(np.unique(targets), targets) if narrowed else np.array(targets)
        reader = _Reader(network, trie, np.array(nodes), columns)
        if store and len(trie) <= store.capacity:
            reader.read_through(store, pass_size)
        else:
            reader.read(pass_size)
    totals = iter(np.add.reduceat(reader.values, np.cumsum([0, *sizes[:-1]])).tolist())
    return [[next(totals) for _ in query.endings] for query in queries]


class _Reader:
    """Runs a trie through the network, and collects the log-probability of each column at its node."""

    def __init__(self, network: Any, trie: Trie, nodes: Indices, columns: Indices) -> None:
        self._network, self._trie, self._nodes, self._columns = network, trie, nodes, columns
        self.values = np.zeros(len(nodes))

    def read(self, pass_size: int) -> None:
        trie, cache, cached = self._trie, PathCache(self._network), np.zeros(0, dtype=np.int64)
        for new in np.array_split(np.arange(len(trie)), math.ceil(len(trie) / pass_size)):
            keys = self._forward(new, cached, cache)
            # Only the ancestors of the next node can be attended to again.
            alive = np.flatnonzero(trie.ends[keys] > new[-1] + 1)
            cache.keep(on_device(self._network, alive))
            cached = keys[alive]

    def read_through(self, store: PrefixStore, pass_size: int) -> None:
        """Computes only the nodes that the store lacks, and those that are read."""
        places, known = store.place(self._trie)
        known[self._nodes] = False
        wanted, everything = np.flatnonzero(~known), np.arange(len(self._trie))
        try:
            for new in np.array_split(wanted, math.ceil(len(wanted) / pass_size)):
                has_new_below = np.searchsorted(new, everything) < np.searchsorted(new, self._trie.ends)
                ancestors = np.setdiff1d(everything[has_new_below], new)
                cache = store.cache_of(places[ancestors])
                self._forward(new, ancestors, cache)
                store.write(places[new], cache)
        except BaseException:
            store.clear()  # It has places that were never written.
            raise

    def _forward(self, new: Indices, cached: Indices, cache: PathCache) -> Indices:
        """Returns the nodes that the cache now holds."""
        network, trie = self._network, self._trie
        keys = np.concatenate([cached, new])
        visible = (keys[None, :] <= new[:, None]) & (new[:, None] < trie.ends[keys][None, :])
        reads = np.flatnonzero((self._nodes >= new[0]) & (self._nodes <= new[-1]))
        kept, line = np.unique(np.searchsorted(new, self._nodes[reads]), return_inverse=True)
        logits = tree_pass(network, trie.tokens[new], trie.depths[new], visible, kept, cache.arguments)
        scores = logits.log_softmax(-1)[on_device(network, line), on_device(network, self._columns[reads])]
        self.values[reads] = scores.cpu().numpy()
        return keys


@contextmanager
def _output_rows(network: Any, tokens: Indices | None) -> Iterator[bool]:
    """Narrows the output layer to some tokens. The model's own forward still scales or caps the logits."""
    head = network.get_output_embeddings()
    if tokens is None or type(head) not in (torch.nn.Linear, OneDnnLinear):
        yield False
        return
    rows = torch.from_numpy(tokens).to(head.weight.device)
    weight, bias = head.weight, head.bias
    # Replacing the layer's parameters leaves a tied input embedding as it is.
    head.weight = torch.nn.Parameter(weight[rows], requires_grad=False)
    if bias is not None:
        head.bias = torch.nn.Parameter(bias[rows], requires_grad=False)
    try:
        yield True
    finally:
        head.weight, head.bias = weight, bias
