"""Tests on per-item differences that stay valid however often they are looked at.

Each is a gambler who bets against a hypothesis, item by item. If the hypothesis is true, the chance that the gambler's
wealth ever grows k-fold is at most 1/k (Ville's inequality).
"""

import math
from collections.abc import Iterator

import numpy as np

from backslide.stats.paired import Differences, Floats
from backslide.stats.roots import find_root

# Shares of the wealth. Large bets win quickly when the models agree, and small ones survive when they often differ.
_BETS = np.linspace(0.05, 0.95, 10)
_SMALLEST_STEP = 10
_EDGE = 1e-9


class Sequential(Differences):
    """The differences in the order in which they were drawn, which must be random."""

    def __init__(self, differences: Floats) -> None:
        super().__init__(differences, np.ones(len(differences)))

    @classmethod
    def of(cls, differences: Floats) -> "Sequential":
        return cls(differences)

    def p_above(self, margin: float) -> float:
        # An early run of luck must not stand against an estimate that has since crossed the margin.
        if self.mean <= margin or not self.items:
            return 1.0
        return math.exp(-max(float(log_wealth(self._values, margin).max()), 0.0))

    def _negated(self) -> "Sequential":
        return Sequential(-self._values)


def log_wealth(differences: Floats, margin: float) -> Floats:
    """After each item, from betting against "the mean is at most `margin`"."""
    gains = (differences - margin) / max(1 + margin, _EDGE)
    by_bet = np.log1p(np.outer(_BETS, gains)).cumsum(axis=1)
    best = by_bet.max(axis=0)
    wealth: Floats = best + np.log(np.exp(by_bet - best).mean(axis=0))
    return wealth


def fewest_items_to_stop(tolerance: float, alpha: float) -> int:
    """How many items two identical models need for a pass."""
    growth = np.log1p(_BETS * tolerance / (1 - tolerance))
    most = -math.log(alpha / len(_BETS)) / growth.max()
    return math.ceil(find_root(lambda items: math.log(np.exp(growth * items).mean() * alpha), 0, most))


def looks(items: int) -> Iterator[int]:
    """After how many items to look. Larger steps waste a few items, and smaller ones leave a server idle."""
    seen = 0
    while seen < items:
        seen = min(seen + max(_SMALLEST_STEP, seen // 20), items)
        yield seen
