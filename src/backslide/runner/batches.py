"""Groups requests so that those which start alike are asked together."""

from collections.abc import Iterator, Mapping, Sequence

from backslide.core.model import Model, Reply, Request
from backslide.core.text import shared_length

# Requests by their keys.
Batch = dict[str, Request]


def answer_batch(model: Model, requests: Sequence[Request]) -> list[Reply]:
    return model.score(requests) if requests[0].labels else model.generate(requests)


def plan_batches(requests: Mapping[str, Request], size: int) -> Iterator[list[str]]:
    """Batches of the requests' keys, in the order of their text, each cut where neighbours share least.

    A cut depends only on what follows the previous one. A resumed run therefore forms the same batches as an unbroken
    run, and gets the same floating-point results.
    """
    for scoring in (True, False):
        ordered = sorted((request.text, key) for key, request in requests.items() if bool(request.labels) == scoring)
        start = 0
        while start < len(ordered):
            end = min(start + size, len(ordered))
            if end < len(ordered) and size > 1:
                cuts = range(end, start + size // 2, -1)
                end = min(cuts, key=lambda cut: shared_length(ordered[cut - 1][0], ordered[cut][0]))
            yield [key for _, key in ordered[start:end]]
            start = end
