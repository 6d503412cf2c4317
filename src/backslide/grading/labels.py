"""Reads a label or an option's letter from a reply."""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache

from backslide.core.text import name_key
from backslide.grading.final_text import plain
from backslide.grading.mentions import Mention, Rank, strongest

# "A", "I" and "no" are ordinary words too, and then a word follows that could not follow an answer.
_FOLLOWS_AN_ANSWER = "is|or|nor|and|because|since|as|but|seems|would|it|the|that|this|there|they|you|we|he|she|I|in|for"
_RUNS_ON = re.compile(rf"(?: +|-|')(?!(?:{_FOLLOWS_AN_ANSWER})\b)\w")
_NONE_OF_THEM = re.compile(r"(?:\A|:)[\s*]*(?:neutral|mixed|neither|none of|unclear|unknown|unsure)\b", re.IGNORECASE)
_INFORMAL = {"yes": ("yep", "yeah"), "no": ("nope",)}
_STARTS_SENTENCE = re.compile(r"""(?:\A|[.!?:\n])[\s*"']*\Z""")
_SENTENCE_END = re.compile(r"[.!?]\s|\n")


@lru_cache(maxsize=256)
def read_label(text: str, labels: tuple[str, ...], choices: tuple[str, ...] = ()) -> tuple[str, Rank] | None:
    """The longest whole-word match wins, whatever the order of the labels. An option may be named by its text."""
    pattern, meanings = _pattern(labels, choices)
    bare = text.strip(" \n.!*")
    if pattern.fullmatch(bare) and (label := meanings.get(name_key(bare))):
        return label, Rank.MARKED
    found = list(_mentions(text, pattern, meanings))
    rank, mentions = strongest(text, found)
    if rank is Rank.OPENING and _opens_a_list(text, labels):
        rank, mentions = strongest(text, found[1:])
        if rank is Rank.PASSING and re.match(r"\W*\w[.)] ", text.rstrip().rpartition("\n")[2]):
            return None
    other = _NONE_OF_THEM.search(text)
    if rank is Rank.PASSING and other and not pattern.search(other[0]):
        return None
    if rank is Rank.PASSING and len({mention.value for mention in mentions}) > 1:
        # Reasoning weighs several labels, and its last sentence concludes.
        last_sentence = max((end.end() for end in _SENTENCE_END.finditer(text.rstrip())), default=0)
        mentions = [mention for mention in mentions if mention.start >= last_sentence]
        if len({mention.value for mention in mentions}) > 1:
            return None
    return (mentions[-1].value, rank) if mentions else None


def _mentions(text: str, pattern: re.Pattern[str], meanings: dict[str, str]) -> Iterator[Mention]:
    previous = None
    for match in pattern.finditer(text):
        word, label = match[0], meanings.get(name_key(match[0]))
        if label is None:
            continue
        if previous and previous.value == label and not text[previous.end : match.start()].strip(" .):*("):
            continue  # In "B. Paris", the option's text only repeats its letter.
        needs = Rank.PASSING
        if len(word) == 1 and word.islower():
            needs = Rank.OPENING
        elif _RUNS_ON.match(text, match.end()):
            opens = _STARTS_SENTENCE.search(text, max(match.start() - 8, 0), match.start())
            if word == "I" or word.lower() == "no" or (word == "A" and opens and text[match.end() + 1].islower()):
                continue
        previous = Mention(label, match.start(), match.end(), needs)
        yield previous


def _opens_a_list(text: str, labels: Sequence[str]) -> bool:
    """A reply that goes through the options from the first has not chosen that one."""
    first, second = (rf"\W*{re.escape(label)}[.)] " for label in labels[:2])
    return bool(re.match(first, text) and re.search(f"(?m)^{second}", text))


@lru_cache(maxsize=256)
def _pattern(labels: tuple[str, ...], choices: tuple[str, ...]) -> tuple[re.Pattern[str], dict[str, str]]:
    options = [plain(choice).strip(" .") for choice in choices]
    distinct = {text: label for text, label in zip(options, labels, strict=False) if text and options.count(text) == 1}
    informal = {word: label for label in labels for word in _INFORMAL.get(label.casefold(), ())}
    names = {**informal, **distinct, **{plain(label): label for label in labels}}
    spellings = (
        r"[\s_-]*".join(map(re.escape, re.split(r"[\s_]+|(?<=\w)-(?=[^\W\d])", name)))
        for name in sorted(names, key=len, reverse=True)
    )
    # Not part of a longer word or number: "valid" in "non-valid", 1 in "1.5", or "e" in "e.g.".
    pattern = rf"(?<![^\W_])(?<!\w[-.'])(?:{'|'.join(spellings)})(?![^\W_]|[.,]\d|\.[a-z]\.|\+)"
    return re.compile(pattern, re.IGNORECASE), {name_key(name): label for name, label in names.items()}
