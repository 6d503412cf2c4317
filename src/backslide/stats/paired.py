"""The fixed-size test on per-item differences in [-1, 1], for 0/1 and averaged scores alike."""

import math
from statistics import NormalDist

import numpy as np
from numpy.typing import NDArray

from backslide.stats.roots import find_root

Floats = NDArray[np.float64]

# One made-up worst-case item of this weight keeps the error rate under alpha on small or near-identical samples,
# where the plain score test exceeds it. The weight rests on simulation, not on proof.
PSEUDO_ITEM_WEIGHT = 0.25
_PLANNING_POWER = 0.8
_EDGE = 1e-9
_NORMAL = NormalDist()


class Differences:
    """Tests and bounds for the mean of per-item differences, new minus old."""

    def __init__(self, values: Floats, counts: Floats) -> None:
        self._values = values
        self._counts = counts
        self.items = round(counts.sum())
        self.mean = float(values @ counts / self.items) if self.items else 0.0

    @classmethod
    def of(cls, differences: Floats) -> "Differences":
        values, counts = np.unique(differences, return_counts=True)
        return cls(values, counts.astype(np.float64))

    def p_above(self, margin: float) -> float:
        """The p-value against "the mean is at most `margin`"."""
        return math.erfc(_score(self._values, self._counts, margin) / math.sqrt(2)) / 2

    def p_below(self, margin: float) -> float:
        """The p-value against "the mean is at least `margin`"."""
        return self._negated().p_above(-margin)

    def low(self, alpha: float) -> float:
        """The largest mean that is ruled out from below."""
        lowest = -1 + _EDGE
        if self.p_above(lowest) >= alpha:
            return -1.0
        return find_root(lambda margin: self.p_above(margin) - alpha, lowest, self.mean)

    def high(self, alpha: float) -> float:
        return -self._negated().low(alpha)

    def items_to_settle(self, tolerance: float, alpha: float, tests: int) -> int | None:
        """About how many fresh items would give a verdict, if the difference and its spread are as they seem."""
        if not self.items:
            return None
        variance = float((self._values - self.mean) ** 2 @ self._counts / self.items)
        heading_for_pass = self.mean > -tolerance + _EDGE
        distance = self.mean + tolerance if heading_for_pass else -self.mean
        z = -_NORMAL.inv_cdf(alpha if heading_for_pass else alpha / tests) + _NORMAL.inv_cdf(_PLANNING_POWER)
        # The second term is what the test needs even when every item gives the same difference.
        needed = max(z * z * variance / distance**2 + fewest_items_to_pass(min(distance, 0.9), alpha), self.items * 1.1)
        step = 10 ** max(int(math.log10(needed)) - 1, 0)
        return int(math.ceil(needed / step) * step)

    def _negated(self) -> "Differences":
        return Differences(-self._values, self._counts)


def fewest_items_to_pass(tolerance: float, alpha: float) -> int:
    """How many items two identical models need for a pass."""

    def excess(items: float) -> float:
        return Differences(np.zeros(1), np.array([items])).p_above(-tolerance) - alpha

    return 1 if excess(1) <= 0 else math.ceil(find_root(excess, 1, 1e12))


def _score(values: Floats, counts: Floats, margin: float) -> float:
    """A one-sided normal score against "the mean is at most `margin`"."""
    x = np.append(values, -1.0) - margin
    weighted = np.append(counts, PSEUDO_ITEM_WEIGHT) * x
    total = float(weighted.sum())
    if total <= 0:
        return 0.0

    def slope(stake: float) -> float:
        return float((weighted / (1 + stake * x)).sum())

    largest = (1 - 1e-12) / (1 + margin)
    stake = largest if slope(largest) >= 0 else find_root(slope, 0.0, largest)
    return math.sqrt(stake * total)
