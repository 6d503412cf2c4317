"""A model that another process can make for itself."""

from collections.abc import Callable
from typing import Protocol, runtime_checkable

from backslide.core.model import Model


@runtime_checkable
class Portable(Protocol):
    """`closings` counts the calls of `close`, which tells those who hold a copy when to free it."""

    closings: int

    def blueprint(self) -> Callable[[], Model]:
        """It can be pickled, and holds no weights."""
