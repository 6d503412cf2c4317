"""From tests on single measures to verdicts."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from backslide.core.result import Verdict
from backslide.stats.paired import Differences, Floats, fewest_items_to_pass
from backslide.stats.sequential import Sequential, fewest_items_to_stop

# A drop of exactly the tolerance must not depend on how a sum of floats was rounded.
_ROUNDING = 1e-9


@dataclass(frozen=True)
class Rules:
    """`tolerance` is a fraction. With `each`, every suite is a gate; otherwise only the pooled measures are.

    A `sequential` run may stop early. `tests` is how many measures it plans, since it may not reach them all.
    """

    tolerance: float = 0.05
    alpha: float = 0.05
    each: bool = False
    sequential: bool = False
    tests: int = 0

    @property
    def pools(self) -> bool:
        """Once suites stop at different times, their items are no longer a fair sample of the whole."""
        return not (self.each and self.sequential)

    def test(self, differences: Floats) -> Differences:
        return (Sequential if self.sequential else Differences).of(differences)

    def fewest_items(self) -> int:
        return (fewest_items_to_stop if self.sequential else fewest_items_to_pass)(self.tolerance, self.alpha)


@dataclass(frozen=True)
class Decision:
    verdict: Verdict
    p: float
    p_holm: float


def decide(measures: Sequence[Differences], rules: Rules) -> list[Decision]:
    """A verdict for every measure of a run. They are given together because they share one false-alarm budget."""
    p_values = [measure.p_below(0.0) for measure in measures]
    unreached = [1.0] * (rules.tests - len(measures))
    decisions = []
    for measure, p, p_holm in zip(measures, p_values, holm(p_values + unreached), strict=False):
        if measure.mean <= -rules.tolerance + _ROUNDING and p_holm <= rules.alpha:
            verdict = Verdict.REGRESSED
        elif measure.p_above(-rules.tolerance) <= rules.alpha:
            verdict = Verdict.PASS
        else:
            verdict = Verdict.INCONCLUSIVE
        decisions.append(Decision(verdict, p, p_holm))
    return decisions


def combine(verdicts: Iterable[tuple[Verdict, bool]]) -> Verdict:
    """Regressed if any measure is, gated or not; a pass if there are gates and all of them pass."""
    listed = list(verdicts)
    if any(verdict is Verdict.REGRESSED for verdict, _ in listed):
        return Verdict.REGRESSED
    return Verdict.PASS if {verdict for verdict, gated in listed if gated} == {Verdict.PASS} else Verdict.INCONCLUSIVE


def holm(p_values: Sequence[float]) -> list[float]:
    order = np.argsort(p_values)
    adjusted = np.empty(len(order))
    adjusted[order] = np.maximum.accumulate(np.asarray(p_values)[order] * np.arange(len(order), 0, -1))
    return [float(p) for p in np.minimum(adjusted, 1.0)]
