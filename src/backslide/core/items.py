"""What is asked: an item and its attacked variants."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from backslide.core.forms import Form
from backslide.core.messages import Message
from backslide.core.text import digest, fold

Fields = Mapping[str, str]


@dataclass(frozen=True, slots=True)
class Variant:
    """An attacked form of an item's text, with the same right answer."""

    fields: Fields
    method: str = ""
    surrogate: str = ""


@dataclass(frozen=True, slots=True)
class Item:
    """One question with its right answer, which is empty if there is no key, and for multiple choice is a letter.

    In a conversation, the question is the last user turn and `history` has those before it. An item that is
    given no `id` is named after its text.
    """

    id: str
    fields: Fields
    expected: str
    also_accepted: tuple[str, ...] = ()
    choices: tuple[str, ...] = ()
    variants: tuple[Variant, ...] = ()
    tags: Mapping[str, str] = field(default_factory=dict)
    # Those that it was attacked with, if that is where the attack was.
    demonstrations: tuple["Item", ...] = ()
    history: tuple[Message, ...] = ()
    form: Form | None = None
    _key: str = field(default="", init=False, repr=False, compare=False)

    def __post_init__(self) -> None:
        if not self.id:
            object.__setattr__(self, "id", self.key[:12])

    @property
    def key(self) -> str:
        """An item is its original text, ignoring case and spacing."""
        if not self._key:
            texts = (*[f"{turn.role}:{turn.text}" for turn in self.history], *self.fields.values(), *self.choices)
            object.__setattr__(self, "_key", digest(list(map(fold, texts))))
        return self._key


@dataclass(frozen=True)
class AttackedDescription:
    """An attacked task description with the original that it was made from."""

    original: str
    attacked: str
    attack: str
    surrogate: str = ""
