"""A part of the page."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class Section:
    """Its body is `templates/NAME.html`, which sees `content`, `result` and the models' short `names`."""

    name: str
    title: str
    content: Mapping[str, Any] = field(default_factory=dict)
