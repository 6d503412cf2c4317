"""Reads a YAML file into a pydantic model, and words what is wrong with it in one line."""

from pathlib import Path
from typing import Any, TypeVar

import yaml
from pydantic import BaseModel, ValidationError

from backslide.core.errors import UsageError, suggest
from backslide.core.limits import check_nesting, too_deep, too_large
from backslide.core.text import shorten

Schema = TypeVar("Schema", bound=BaseModel)
_MOST_BYTES = 2**23
_MOST_VALUES = 1_000_000


def read_mapping(path: Path, *, all_text: bool = False) -> dict[str, Any]:
    """With `all_text`, `yes` and `007` stay text instead of becoming a boolean and a number."""
    try:
        if path.stat().st_size > _MOST_BYTES:
            raise too_large(str(path), f"{_MOST_BYTES // 2**20} MiB")
        content = yaml.load(path.read_bytes(), yaml.BaseLoader if all_text else yaml.SafeLoader)
    except OSError as error:
        raise UsageError(f"Cannot read {path}: {error.strerror}. Check the path.") from error
    except RecursionError as error:
        raise too_deep(str(path)) from error
    except (yaml.YAMLError, ValueError) as error:
        mark = getattr(error, "problem_mark", None)
        place = f", line {mark.line + 1}" if mark else ""
        problem = getattr(error, "problem", None) or shorten(str(error), 80)
        raise UsageError(
            f"{path}{place} is not valid YAML: {problem}. Check the indentation, and quote text that holds ':' or '{{'."
        ) from error
    check_nesting(content, str(path), _MOST_VALUES)
    if content is not None and not isinstance(content, dict):
        raise UsageError(f"{path} holds {shorten(repr(content))}. Write it as 'key: value' lines.")
    return content or {}


def validate(schema: type[Schema], values: dict[str, Any], source: str) -> Schema:
    try:
        return schema.model_validate(values)
    except ValidationError as error:
        # An unknown key is usually the misspelt form of a missing one, so it is the better thing to report.
        problem = min(error.errors(), key=lambda entry: entry["type"] != "extra_forbidden")
        key = ".".join(str(part) for part in problem["loc"])
        if problem["type"] == "extra_forbidden":
            remedy = suggest(str(problem["loc"][-1]), (own.alias or name for name, own in schema.model_fields.items()))
            raise UsageError(f"Unknown key {key!r} in {source}. {remedy}") from error
        if problem["type"] == "missing":
            raise UsageError(f"No key {key!r} in {source}. Add it.") from error
        reason = problem["msg"].removeprefix("Value error, ").replace("Input should", "It should")
        value = shorten(repr(problem["input"]))
        raise UsageError(f"Bad value {value} for {problem['loc'][0]!r} in {source}. {reason}.") from error
