"""The keywords that studies share in Python. Each is the flag of that name, and None means that it was not given."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, Literal, TypedDict

from backslide.attacks.recipe import Recipe

Paths = str | Path | Sequence[str | Path]
Model = str | Callable[..., Any]


class _Shared(TypedDict, total=False):
    suite: Paths | None
    data: Paths | None
    task: Paths | None
    column: Mapping[str, str] | Sequence[str] | None
    shots: int | str | Sequence[int] | None
    limit: int | None
    seed: int | None
    scoring: Literal["auto", "labels", "generate"] | None
    extract: str | Callable[[str], Any] | None
    budget: float | None
    max_requests: int | None
    price: tuple[float, float] | str | None
    concurrency: int | None
    rpm: float | None
    retries: int | None
    timeout: float | None
    output: Paths | None


class Asking(_Shared, total=False):
    conditions: str | Sequence[str] | None
    descriptions: Paths | None
    pick: Literal["worst", "all"] | None
    repeat: int | None
    tolerance: float | None
    alpha: float | None
    inconclusive: Literal["fail", "pass"] | None
    dry_run: bool | None
    batch: bool | None


class Attacking(_Shared, total=False):
    recipe: str | Recipe | Sequence[str | Recipe] | None
    queries: int | None
    translator: Model | None
    vectors: str | Path | None
    no_cache: bool | None
    max_age: str | None


class Comparing(Asking, Attacking, total=False):
    gate: Literal["pooled", "each"] | None
    stop_early: bool | None
    surrogate: Model | Sequence[Model] | None
    adaptive: bool | None
