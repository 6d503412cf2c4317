"""The options that only one command has. They come from flags or Python, never a file."""

from typing import Annotated, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field

from backslide.config.options import ModelName, ModelNames, Names, PathName, text_of_path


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


class DebateOptions(_Own):
    rounds: int | None = Field(default=None, ge=0)
    judge: ModelNames = []
    static: Annotated[list[str | int], BeforeValidator(lambda own: [own] if isinstance(own, str | int) else own)] = []
    final: str | int | None = None
    adaptive: bool | None = None
    steer: Annotated[ModelName | None, BeforeValidator(text_of_path)] = None
    no_baselines: bool = False
    no_topics: bool = False
