"""Keeps Python's search for reference cycles from taking over a large run."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager

_OBJECTS_BETWEEN_SEARCHES = 200_000


@contextmanager
def in_bulk() -> Iterator[None]:
    """Rows hold no cycles, and searching millions of them again and again costs more than making them.

    The search is made rare and not turned off, since a user's function may leave cycles behind.
    """
    usual = gc.get_threshold()
    gc.set_threshold(usual[0] and max(usual[0], _OBJECTS_BETWEEN_SEARCHES), *usual[1:])
    try:
        yield
    finally:
        gc.set_threshold(*usual)
