"""What is asked: an item and its attacked variants."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property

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
    """One question with its right answer. For multiple choice, `expected` is the option's letter."""

    id: str
    fields: Fields
    expected: str
    also_accepted: tuple[str, ...] = ()
    choices: tuple[str, ...] = ()
    variants: tuple[Variant, ...] = ()
    tags: Mapping[str, str] = field(default_factory=dict)
    # Those that it was attacked with, if that is where the attack was.
    demonstrations: tuple["Item", ...] = ()

    @cached_property
    def key(self) -> str:
        """An item is its original text, ignoring case and spacing."""
        return digest([fold(text) for text in (*self.fields.values(), *self.choices)])


@dataclass(frozen=True)
class AttackedDescription:
    """An attacked task description with the original that it was made from."""

    original: str
    attacked: str
    attack: str
    surrogate: str = ""
