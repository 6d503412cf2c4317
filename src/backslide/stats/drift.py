"""Finds when a model changed, from repeated runs of one panel, with a false-alarm rate that holds over all of them.

Two things must agree. The evidence is a test martingale: while nothing changes, a query's results are exchangeable over
the runs, so betting that its newest result is unusual among its own gains nothing on average. But real services have
good and bad days, which that test would notice. So the last two runs must also both depart from the baseline by more
than the baseline's own runs vary.
"""

import math
import warnings
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from backslide.stats.frame import Ints, Mask
from backslide.stats.paired import Floats

BASELINE_RUNS = 20
FEWEST_BASELINE_RUNS = 3
CONFIRMING_RUNS = 2
FEWEST_RUNS = FEWEST_BASELINE_RUNS + CONFIRMING_RUNS
# Further answers to one query share codes, which costs a little power and no validity.
ANSWER_CODES = 16
_STRENGTHS = (0.25, 0.5, 1.0, 2.0, 4.0)
_DEVIATIONS = 3
# Runs in which nothing moved are no evidence either way, so among equally good starts the latest is taken.
_PULL_TO_LATER = 1.0
_ROUNDING = 1e-9


@dataclass(frozen=True)
class Track:
    """One measure's history, with a line for each run and a column for each query.

    A missing result has the score NaN. `answers` are codes below `ANSWER_CODES`. `weights` make each item count once.
    """

    scores: Floats
    answers: Ints
    weights: Floats

    def after(self, start: int) -> "Track":
        return Track(self.scores[start:], self.answers[start:], self.weights)

    def mean(self, values: Floats) -> Floats:
        """For each line, over the queries that have a value."""
        present = ~np.isnan(values)
        with np.errstate(invalid="ignore"):
            means: Floats = np.where(present, values, 0) @ self.weights / (present @ self.weights)
        return means

    def departures(self, baseline: int) -> tuple[Floats, Floats]:
        """How far each run is from the first `baseline` runs: in score, and in how unusual its answers are."""
        present = ~np.isnan(self.scores)
        agreeing = np.zeros(self.scores.shape)
        for code in np.unique(self.answers[:baseline]):
            agreeing += (self.answers == code) * ((self.answers[:baseline] == code) & present[:baseline]).sum(axis=0)
        # A baseline run is compared with the others, so that it is no closer to them than a later run would be.
        own = (np.arange(len(present)) < baseline)[:, None]
        with np.errstate(invalid="ignore", divide="ignore"), warnings.catch_warnings(action="ignore"):
            unusual = self.mean(
                np.where(present, 1 - (agreeing - own) / (present[:baseline].sum(axis=0) - own), np.nan)
            )
            score = self.mean(self.scores - np.nanmean(self.scores[:baseline], axis=0))
            return score, unusual - np.nanmean(unusual[:baseline])

    @cached_property
    def log_wealth(self) -> Floats:
        """After each run, for each bet."""
        present = ~np.isnan(self.scores)
        scores, seen = np.nan_to_num(self.scores), np.maximum(present.cumsum(axis=0), 1)
        factors = []
        with np.errstate(divide="ignore"):
            for strength in (*_STRENGTHS, *(-strength for strength in _STRENGTHS)):
                usual = np.where(present, np.exp(-strength * scores), 0).cumsum(axis=0) / seen
                factors.append(np.where(present, -strength * scores - np.log(usual), 0).sum(axis=1))
            own, usuals = np.zeros(scores.shape), np.zeros((len(_STRENGTHS), *scores.shape))
            for code in np.unique(self.answers):
                given = (self.answers == code) & present
                frequency = given.cumsum(axis=0) / seen
                own += given * frequency
                for usual, strength in zip(usuals, _STRENGTHS, strict=True):
                    usual += frequency * np.exp(-strength * frequency)
            for usual, strength in zip(usuals, _STRENGTHS, strict=True):
                factors.append(np.where(present, -strength * own - np.log(usual), 0).sum(axis=1))
        wealth: Floats = np.array(factors).T.cumsum(axis=0)
        return wealth


@dataclass(frozen=True)
class Alarm:
    """Positions in the history: the first run of the old behaviour, of the new, and the run that confirmed it."""

    baseline: int
    since: int
    detected: int


def find_alarms(tracks: Sequence[Track], tolerance: float, alpha: float) -> list[Alarm]:
    """One suite's changes. After each, the new behaviour is the baseline for finding the next."""
    alarms: list[Alarm] = []
    start = 0
    while True:
        found = [next(_alarms(track.after(start), tolerance, alpha / len(tracks)), None) for track in tracks]
        if not any(found):
            return alarms
        detected, since = min(filter(None, found))
        alarms.append(Alarm(start, start + since, start + detected))
        start += since


def newest_departs(track: Track, tolerance: float) -> bool:
    """Whether the newest run is unusual enough that one more like it could raise an alarm."""
    baseline = min(len(track.scores) - 1, BASELINE_RUNS)
    return baseline >= FEWEST_BASELINE_RUNS and bool(_beyond(track, baseline, tolerance)[:, -1].any())


def _alarms(track: Track, tolerance: float, alpha: float) -> Iterator[tuple[int, int]]:
    """Each run at which the alarm sounds, with the run that it dates the change to."""
    if len(track.scores) < FEWEST_RUNS:
        return
    wealth = track.log_wealth
    starts = np.arange(1, len(wealth))
    # A gambler starts at each run, with stakes that add up to 1.
    gamblers = np.logaddexp.accumulate(-np.log(starts * (starts + 1.0))[:, None] - wealth[:-1], axis=0) + wealth[1:]
    evidence = np.logaddexp.reduce(gamblers, axis=1) - math.log(wealth.shape[1])
    beyond: dict[int, Mask] = {}
    for run in starts[(evidence >= -math.log(alpha)) & (starts >= FEWEST_RUNS - 1)].tolist():
        gains = np.logaddexp.reduce(wealth[run] - wealth[:run], axis=1) + _PULL_TO_LATER * starts[:run]
        since = min(int(gains.argmax()) + 1, run + 1 - CONFIRMING_RUNS)
        baseline = min(max(since, FEWEST_BASELINE_RUNS), BASELINE_RUNS)
        if baseline not in beyond:
            beyond[baseline] = _beyond(track, baseline, tolerance)
        if beyond[baseline][:, run + 1 - CONFIRMING_RUNS : run + 1].all(axis=1).any():
            yield run, since


def _beyond(track: Track, baseline: int, tolerance: float) -> Mask:
    """Which runs depart from the baseline: a line for a rise, one for a fall, and one for other answers."""
    score, unusual = track.departures(baseline)
    # A few runs can be alike by luck, so a short baseline gets a wider margin.
    deviations = _DEVIATIONS * math.sqrt(BASELINE_RUNS / baseline)
    with warnings.catch_warnings(action="ignore"):
        limits = [max(tolerance, deviations * np.nanstd(own[:baseline], ddof=1)) for own in (score, score, unusual)]
    beyond: Mask = np.array([score, -score, unusual]) >= np.array(limits)[:, None] - _ROUNDING
    return beyond
