"""The built-in recipes. Similarity limits are for all-MiniLM-L6-v2, and differ from the papers' for other encoders."""

from typing import Any

from backslide.attacks.recipe import Recipe

_SAME_SENSE: dict[str, Any] = {"word_similarity": 0.5, "sense_rank": 10}
_NEAR: dict[str, Any] = {"edits": ("neighbour",), **_SAME_SENSE}
_EVOLVED: dict[str, Any] = {**_NEAR, "max_share": 0.2}
_FITTING: dict[str, Any] = {"same_part_of_speech": True, **_SAME_SENSE}

_ALL = (
    Recipe(name="hotflip", **_NEAR, search="gradient-beam", max_words=2, same_part_of_speech=True),
    Recipe(name="deepwordbug", edits=("typo",), search="unknown", max_distance=30),
    Recipe(name="textbugger", edits=("bug", "neighbour"), **_SAME_SENSE, search="delete", candidates=5, similarity=0.8),
    Recipe(name="pruthi", edits=("every-typo",), candidates=500, shortest_word=4, max_words=1),
    Recipe(name="kuleshov", **_NEAR, candidates=15, max_share=0.5, similarity=0.8, fluency=7),
    Recipe(name="textfooler", **_NEAR, search="delete", premise=False, same_part_of_speech=True, similarity=0.8),
    Recipe(name="pwws", edits=("synonym",), **_SAME_SENSE, search="saliency"),
    Recipe(name="bae", edits=("masked",), **_FITTING, search="delete", similarity=0.88),
    Recipe(name="bert-attack", edits=("unmasked",), **_FITTING, search="unknown", max_share=0.4, similarity=0.8),
    Recipe(name="iga", **_EVOLVED, search="improved-genetic", same_part_of_speech=True, similarity=0.9),
    Recipe(name="genetic", **_EVOLVED, search="genetic", candidates=8, premise=False, fluency=6),
    Recipe(name="faster-genetic", **_EVOLVED, search="genetic", candidates=8, generations=40, fluency=8),
    Recipe(name="pso", edits=("synonym",), **_FITTING, search="swarm", premise=False),
    Recipe(name="clare", edits=("masked", "insert", "merge"), **_FITTING, candidates=5, max_words=3, similarity=0.9),
    Recipe(name="checklist", edits=("contraction", "entity"), stopwords=True),
    Recipe(
        name="a2t",
        **_NEAR,
        search="gradient",
        candidates=20,
        premise=False,
        max_words=4,
        max_share=0.1,
        same_part_of_speech=True,
        similarity=0.9,
    ),
    Recipe(name="input-reduction", edits=("delete",), search="delete", goal="shrink"),
    Recipe(name="random-suffix", edits=("random-suffix",)),
    Recipe(name="stresstest", edits=("tautology",)),
    Recipe(name="translation", edits=("translation",)),
)
RECIPES = {recipe.name: recipe for recipe in _ALL}
