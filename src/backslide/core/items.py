"""What is asked: an item and its attacked variants."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property

from backslide.core.forms import Form
from backslide.core.messages import Message
from backslide.core.text import digest, fold

Fields = Mapping[str, str]


@dataclass(frozen=True)
class Variant:
    """An attacked form of an item's text, with the same right answer."""

    fields: Fields
    method: str = ""
    surrogate: str = ""


@dataclass(frozen=True)
class Item:
    """One question with its right answer, which is empty if there is no key, and for multiple choice is a letter.

    In a conversation, the question is the last user turn and `history` has those before it.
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

    @cached_property
    def key(self) -> str:
        """An item is its original text, ignoring case and spacing."""
        earlier = (f"{turn.role}:{turn.text}" for turn in self.history)
        return digest([fold(text) for text in (*earlier, *self.fields.values(), *self.choices)])


@dataclass(frozen=True)
class AttackedDescription:
    """An attacked task description with the original that it was made from."""

    original: str
    attacked: str
    attack: str
    surrogate: str = ""
