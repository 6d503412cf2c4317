"""Sorts prompts into topics, for `debate` and for the items that flipped in `compare`."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from importlib.util import find_spec

import numpy as np

from backslide.attacks.slots import STOPWORDS
from backslide.core.debates import Topic
from backslide.core.errors import BackslideError, missing_extra
from backslide.core.result import Notice, Result
from backslide.core.text import digest
from backslide.reports.flips import find_flips
from backslide.stats.clusters import cluster_names, clusters
from backslide.stats.paired import Floats

ENCODER = "sentence-transformers/all-MiniLM-L12-v2"
_MOST_ITEMS = 2000
_IGNORED = STOPWORDS | {"not", "don", "one", "like", "tell", "write", "give", "say", "make"}


def find_topics(texts: Sequence[str], seed: int) -> tuple[list[str], list[Notice]]:
    """Each text's topic. Without the encoder there are none, which is no reason to lose a run."""
    try:
        if not all(map(find_spec, ("torch", "transformers", "scipy"))):
            raise missing_extra("Sorting prompts into topics", "local")
        from backslide.models.helpers.encoder import SentenceEncoder

        encoder = SentenceEncoder(ENCODER)

        def embed(own: Sequence[str]) -> Floats:
            """Rounded, so that how texts were batched decides nothing."""
            return np.array(encoder(own), dtype=np.float64).round(5)

        vectors = embed(texts)
    except BackslideError as error:
        return [], [Notice("no-topics", str(error))]
    groups = clusters(vectors, seed)
    names = cluster_names(texts, vectors, groups, embed, _IGNORED)
    return [names[group] for group in groups], []


def with_flipped_topics(result: Result, seed: int) -> Result:
    """Of the last version against the first."""
    flips = list(find_flips(result.rows, result.comparisons[-1]))
    questions = {(flip.new.suite, flip.new.item): flip.new.question or "" for flip in flips}
    items = sorted(questions, key=lambda item: digest(seed, item))[:_MOST_ITEMS]
    if not items:
        return result
    names, warnings = find_topics([questions[item] for item in items], seed)
    topic_of = dict(zip(items, names, strict=False))
    ways = {((flip.new.suite, flip.new.item), flip.broke) for flip in flips}
    counts = Counter((topic_of.get(item), broke) for item, broke in ways)
    topics = [Topic(name, size, {}, counts[name, True], counts[name, False]) for name, size in Counter(names).items()]
    topics.sort(key=lambda topic: topic.fixed - topic.broke)
    return replace(result, topics=tuple(topics), warnings=(*result.warnings, *warnings))
