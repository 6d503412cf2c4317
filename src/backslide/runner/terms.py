"""How hard a run may push, and how much it may spend."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Terms:
    """Times are in seconds. With `cache` off, stored replies are reused only to resume their own run."""

    cache: bool = True
    max_age: float = 86400
    concurrency: int = 8
    rpm: float | None = None
    retries: int = 8
    timeout: float = 180
    budget: float | None = None
    max_requests: int | None = None
    batch: bool = False
    resumable: bool = True
    workers: int | None = None
    ray: str | None = None

    @property
    def uses_ray(self) -> bool:
        return bool(self.workers or self.ray)
