"""A probe: the exact query that every model is asked."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from backslide.core.conditions import Condition, Setup
from backslide.core.items import Item
from backslide.core.rows import Edit

# With one prompt for all items, a verdict is about that prompt: simulated false passes reached 28%.
ITEMS_PER_PROMPT = 10


@dataclass(frozen=True, slots=True)
class Probe:
    """`description` and `demonstrations` are the clean ones. In an adaptive attack each model has its `own`.

    A reply that gives away a `forbidden` phrase breaks the rule in `system`.
    """

    item: Item
    condition: Condition | Setup
    prompt: str
    question: str
    shots: int = 0
    variant: str = ""
    edits: tuple[Edit, ...] = ()
    tags: Mapping[str, str] = field(default_factory=dict)
    description: str = ""
    demonstrations: tuple[Item, ...] = ()
    own: Mapping[str, "Probe"] | None = None
    system: str = ""
    forbidden: tuple[str, ...] = ()
