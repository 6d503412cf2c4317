"""CheckList's edits: contractions, and other names, places and numbers."""

import re
from random import Random

_NEGATED = ("do", "does", "did", "is", "are", "was", "were", "has", "have", "had", "could", "would", "should")
_SPELT_OUT = {
    **{f"{verb}n't": f"{verb} not" for verb in _NEGATED},
    **{f"{who}'re": f"{who} are" for who in ("you", "we", "they")},
    **{f"{who}'ve": f"{who} have" for who in ("you", "we", "they")},
    **{f"{who}'ll": f"{who} will" for who in ("you", "we", "they", "he", "she", "it")},
    "can't": "cannot",
    "won't": "will not",
    "let's": "let us",
}
_CONTRACTIONS = _SPELT_OUT | {long: short for short, long in _SPELT_OUT.items()}
# None is also a common word, so they can be told in text without capitals too.
_KINDS = tuple(
    names.split()
    for names in (
        "adam andrew brian charles daniel david edward george james john kevin michael paul peter richard robert",
        "alice anna elizabeth emily emma jennifer jessica julia laura lisa maria mary rachel sarah susan",
        "argentina australia brazil canada denmark england france germany india ireland italy japan mexico spain",
        "berlin boston chicago dublin lisbon london madrid paris rome seattle sydney tokyo toronto vienna",
    )
)
_RATING = re.compile(r"\s*(?:/|out of|of \d|stars?\b|points?\b|%|percent)", re.IGNORECASE)
_ALTERNATIVES = 3


def contraction(word: str, random: Random) -> list[str]:
    # Tokenised data sets write "don't" as "do n't".
    other = _CONTRACTIONS.get(re.sub(r" (?=n't|')", "", word.lower().replace("’", "'")))
    return [other.capitalize() if word[0].isupper() else other] if other else []


def entity(word: str, before: str, after: str, random: Random) -> list[str]:
    if re.fullmatch("[1-9][0-9]{1,5}", word):
        if _RATING.match(after) or re.search(r"(?:/|\bof)\s*\Z", before):
            return []
        near = [int(word) + step for step in (-3, -2, -1, 1, 2, 3)]
        return [str(number) for number in random.sample(near, _ALTERNATIVES)]
    others = [name for kind in _KINDS if word.lower() in kind for name in kind if name != word.lower()]
    return [name.title() if word[0].isupper() else name for name in random.sample(others, _ALTERNATIVES * bool(others))]
