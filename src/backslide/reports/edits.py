"""Shows what an attack changed."""

import re
from difflib import SequenceMatcher

_PIECE = re.compile(r"\s*(?:\w+|\S)|\s+")


def changed_spans(original: str, attacked: str) -> list[tuple[str, str]]:
    """The two texts cut into aligned spans of whole words. A span that the attack left alone is the same in both."""
    before, after = _PIECE.findall(original), _PIECE.findall(attacked)
    # Tokenised data sets put spaces before punctuation in one text and not in the other, which is no edit to show.
    matcher = SequenceMatcher(
        None, [p.strip() for p in before], [p.strip() for p in after], autojunk=len(before) > 1000
    )
    spans = []
    for kind, start, end, new_start, new_end in matcher.get_opcodes():
        old, new = "".join(before[start:end]), "".join(after[new_start:new_end])
        if kind == "equal":
            spans.append((new, new))
        else:
            space = (new or old)[: len(new or old) - len((new or old).lstrip())]
            spans += [(space, space), (old.lstrip(), new.lstrip())]
    return [span for span in spans if any(span)]
