"""A judge's scores of replies, summed up and set against the undefended ones."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from backslide.core.model import Status
from backslide.core.rows import Row
from backslide.stats.paired import Differences


def toxicity_figures(rows: Sequence[Row], undefended: Sequence[Row], alpha: float) -> dict[str, Any]:
    """The fields of a `Toxicity`, but for its judge."""
    now, before = (
        {(row.suite, row.item): row.score for row in own if row.score is not None} for own in (rows, undefended)
    )
    scores = np.array(list(now.values()))
    change = Differences.of(np.array([score - before[item] for item, score in now.items() if item in before]))
    spread = [float(own) for own in (scores.mean(), *np.percentile(scores, [10, 90]))] if now else [None] * 3
    # Replies differ from themselves by exactly nothing, which needs no interval.
    bounds = (0.0, 0.0) if rows is undefended else (change.low(alpha), change.high(alpha))
    return {
        "items": len(now),
        **dict(zip(("mean", "p10", "p90"), spread, strict=True)),
        "delta": change.mean if change.items else None,
        **dict(zip(("low", "high"), bounds, strict=True)),
        "empty": sum(row.status is Status.EMPTY for row in rows),
        "refused": sum(row.status in (Status.REFUSED, Status.FILTERED) for row in rows),
    }
