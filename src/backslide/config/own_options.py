"""The options that only one command has. They come from flags or Python, never a file."""

from typing import Literal

from pydantic import BaseModel, ConfigDict, Field

from backslide.config.options import ModelName, ModelNames, Names, PathName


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


class AuditOptions(_Own):
    target: ModelName | None = None
    reference: ModelNames = []
    bystander: ModelNames = []
    each: bool = False
    direction: Literal["down", "up"] = "down"
    strict: bool = False
    no_selectivity: bool = False
    paraphraser: ModelName | None = None
    rewordings: int = Field(default=5, gt=0, le=100)
    weight: float | None = Field(default=None, ge=0, le=1)
    train: Literal["sft", "dpo"] | None = None
    cycles: int = Field(default=3, gt=0)
    preset: Literal["cpu", "published"] = "cpu"
    epochs: int | None = Field(default=None, gt=0)
    learning_rate: float | None = Field(default=None, gt=0)
    rank: int | None = Field(default=None, gt=0)
    save: PathName = None

    @property
    def up(self) -> bool:
        return self.direction == "up"
