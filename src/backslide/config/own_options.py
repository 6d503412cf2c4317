"""The options that only `judge check`, `judge train` or `invent` has. They come from flags or Python, never a file."""

from typing import Literal

from pydantic import BaseModel, ConfigDict, Field

from backslide.config.options import Names, PathName


class _Own(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


class CheckOptions(_Own):
    positive: Names = []
    context: bool | None = None
    rubric: PathName = None
    label: str | None = None
    threshold: float | None = Field(default=None, ge=0, le=1)


class TrainOptions(_Own):
    save: PathName = None
    validation: Names = []
    test: Names = []
    positive: Names = []
    context: bool | None = None
    percentile: float | None = Field(default=None, ge=0, le=100)
    epochs: int = Field(default=2, gt=0)
    learning_rate: float = Field(default=2e-4, gt=0)
    batch_size: int = Field(default=8, gt=0)
    rank: int = Field(default=16, gt=0)


class InventOptions(_Own):
    save: PathName = None
    keep: Literal["least-similar", "hardest"] = "least-similar"
