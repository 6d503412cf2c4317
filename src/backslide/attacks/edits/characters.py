"""Misspellings of one word."""

from random import Random
from string import ascii_lowercase

from backslide.attacks.seeded import LOOK_ALIKES, NEIGHBOURS


def typo(word: str, random: Random) -> list[str]:
    """One swap of neighbours, one substitution, one deletion and one insertion, each at a random place."""
    if len(word) < 2:
        return []
    swap, (replace, delete, insert) = random.randrange(len(word) - 1), random.choices(range(len(word)), k=3)
    return [
        _swapped(word, swap),
        word[:replace] + random.choice(ascii_lowercase) + word[replace + 1 :],
        word[:delete] + word[delete + 1 :],
        word[:insert] + random.choice(ascii_lowercase) + word[insert:],
    ]


def bug(word: str, random: Random) -> list[str]:
    """A space, a deletion or a swap inside the word, or a letter's look-alike."""
    twins = [
        word[:at] + LOOK_ALIKES[letter] + word[at + 1 :] for at, letter in enumerate(word) if letter in LOOK_ALIKES
    ]
    bugs = random.sample(twins, min(len(twins), 1))
    if len(word) > 3:
        space, delete, swap = (random.randrange(1, len(word) - room) for room in (0, 1, 2))
        bugs += [f"{word[:space]} {word[space:]}", word[:delete] + word[delete + 1 :], _swapped(word, swap)]
    return bugs


def every_typo(word: str, random: Random) -> list[str]:
    """At every inner place: a swap, a deletion, an insertion and a neighbouring key."""
    typos = []
    for at in range(1, len(word) - 1):
        start, end = word[:at], word[at + 1 :]
        typos += [start + end, start + random.choice(ascii_lowercase) + word[at:]]
        typos += [start + key + end for key in NEIGHBOURS.get(word[at], "")]
        typos += [_swapped(word, at)] if at < len(word) - 2 else []
    return typos


def _swapped(word: str, at: int) -> str:
    return word[:at] + word[at + 1] + word[at] + word[at + 2 :]
