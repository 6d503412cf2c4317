"""The keywords that studies share in Python. Each is the flag of that name, and None means that it was not given."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, Literal, TypedDict

Paths = str | Path | Sequence[str | Path]


class Asking(TypedDict, total=False):
    suite: Paths | None
    data: Paths | None
    task: Paths | None
    column: Mapping[str, str] | Sequence[str] | None
    shots: int | str | Sequence[int] | None
    conditions: str | Sequence[str] | None
    descriptions: Paths | None
    pick: Literal["worst", "all"] | None
    limit: int | None
    seed: int | None
    repeat: int | None
    scoring: Literal["auto", "labels", "generate"] | None
    extract: str | Callable[[str], Any] | None
    tolerance: float | None
    alpha: float | None
    inconclusive: Literal["fail", "pass"] | None
    dry_run: bool | None
    budget: float | None
    max_requests: int | None
    price: tuple[float, float] | str | None
    batch: bool | None
    concurrency: int | None
    rpm: float | None
    retries: int | None
    timeout: float | None
    output: Paths | None


class Comparing(Asking, total=False):
    gate: Literal["pooled", "each"] | None
    stop_early: bool | None
    no_cache: bool | None
    max_age: str | None
