"""A root finder. SciPy's takes half a second to import, a third of what a whole `diff` does."""

from collections.abc import Callable

_MOST_STEPS = 200


def find_root(function: Callable[[float], float], low: float, high: float, precision: float = 1e-11) -> float:
    """Where a function that has opposite signs at the two ends is zero, by Ridders' method."""
    at_low, at_high = function(low), function(high)
    estimate = low
    for _ in range(_MOST_STEPS):
        if at_low == 0 or at_high == 0:
            return low if at_low == 0 else high
        middle = (low + high) / 2
        at_middle = function(middle)
        step = (middle - low) * at_middle / (at_middle**2 - at_low * at_high) ** 0.5
        estimate = middle + (step if at_low > 0 else -step)
        for point, value in ((middle, at_middle), (estimate, function(estimate))):
            if low < point < high and (value > 0) == (at_low > 0):
                low, at_low = point, value
            elif low < point < high:
                high, at_high = point, value
        if high - low <= precision * max(1.0, abs(estimate)):
            break
    return estimate
