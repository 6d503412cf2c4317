"""Checks what a user wrote against a schema, and words the first problem for them."""

from typing import Any, TypeVar

from pydantic import BaseModel, ConfigDict, ValidationError

from backslide.core.errors import UsageError, suggest
from backslide.core.text import shorten

Schema = TypeVar("Schema", bound=BaseModel)


class Definition(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    def __init__(self, /, **values: Any) -> None:
        try:
            super().__init__(**values)
        except ValidationError as error:
            raise _worded(error, type(self), f"{type(self).__name__}(...)") from error

    # Pydantic would otherwise call it for a definition inside a file too, and the error would not name the file.
    __init__.__pydantic_base_init__ = True  # type: ignore[attr-defined]


def validate(schema: type[Schema], values: dict[str, Any], source: str) -> Schema:
    try:
        return schema.model_validate(values)
    except ValidationError as error:
        raise _worded(error, schema, source) from error


def _worded(error: ValidationError, schema: type[BaseModel], source: str) -> UsageError:
    # An unknown key is usually the misspelt form of a missing one, so it is the better thing to report.
    problem = min(error.errors(), key=lambda entry: entry["type"] != "extra_forbidden")
    key = ".".join(str(part) for part in problem["loc"])
    if problem["type"] == "extra_forbidden":
        remedy = suggest(str(problem["loc"][-1]), (own.alias or name for name, own in schema.model_fields.items()))
        return UsageError(f"Unknown key {key!r} in {source}. {remedy}")
    if problem["type"] == "missing":
        return UsageError(f"No key {key!r} in {source}. Add it.")
    reason = problem["msg"].removeprefix("Value error, ").replace("Input should", "It should")
    if problem["type"] == "literal_error":
        # Each member of a union reports only its own values.
        alike = (own for own in error.errors() if (own["type"], own["input"]) == (problem["type"], problem["input"]))
        reason = f"It should be {' or '.join(dict.fromkeys(own['ctx']['expected'] for own in alike))}"
    if not problem["loc"]:
        return UsageError(f"The fields of {source} do not fit together. {reason}.")
    value = shorten(repr(problem["input"]))
    return UsageError(f"Bad value {value} for {problem['loc'][0]!r} in {source}. {reason}.")
